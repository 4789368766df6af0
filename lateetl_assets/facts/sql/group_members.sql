-- A list with no entries at all holds a special member instead.
WITH counted AS (
    SELECT
        *,
        bool_and(is_empty) OVER (PARTITION BY _list_id) AS is_empty_list,
        row_number() OVER (PARTITION BY _list_id ORDER BY is_empty, rank, role, $key, weight) AS place
    FROM $entries AS entry
)

SELECT
    _list_id, place, role, rank, weight,
    CASE
        WHEN is_empty THEN _special_key
        WHEN is_missing AND _policy <> 'infer' THEN -1
        ELSE coalesce(found_key, -1)
    END AS member_key
FROM counted
WHERE NOT is_empty OR (is_empty_list AND place = 1)
