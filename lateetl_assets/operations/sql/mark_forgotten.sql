WITH named AS (
    SELECT
        staged.*,
        $is_keyed AND EXISTS (SELECT 1 FROM $members AS member WHERE all_of(member.$key = staged.$key)) AS _is_named
    FROM $rows AS staged
)

SELECT
    *,
    _is_named OR CASE
        WHEN _raw IS NOT NULL AND (NOT $is_keyed OR $is_malformed)
        THEN regexp_matches(lower($raw), $mention)
        ELSE false
    END AS _is_forgotten
FROM named
