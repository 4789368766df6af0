-- A list with no entries holds a special member instead.
SELECT
    _list_id, $key, role, rank, weight,
    CASE
        WHEN is_empty THEN _special_key
        WHEN is_missing AND _policy <> 'infer' THEN -1
        ELSE coalesce(found_key, -1)
    END AS member_key
FROM $entries AS entry
