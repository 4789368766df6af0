-- The versions under their old keys. Those that had none follow the highest old key.
SELECT
    coalesce(
        pair._kept_key,
        $highest + row_number() OVER (ORDER BY pair._kept_key NULLS FIRST, version.$surrogate_key)
    ) AS $surrogate_key,
    version.$column,
    version.$surrogate_key AS _former_key
FROM $dimension AS version
LEFT JOIN $pairs AS pair ON pair._new_key = version.$surrogate_key
WHERE version.$surrogate_key > 0
