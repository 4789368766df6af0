-- A member that names nobody, or itself, is at the top.
SELECT
    version.$surrogate_key AS _own_key,
    latest.$surrogate_key AS _current_key,
    CASE WHEN latest.$link_key > 0 THEN nullif(latest.$link_key, latest.$surrogate_key) END AS _parent_key
FROM $dimension AS version
JOIN $dimension AS latest ON all_of(latest.$key = version.$key) AND latest.is_current
WHERE version.valid_from < version.valid_to
