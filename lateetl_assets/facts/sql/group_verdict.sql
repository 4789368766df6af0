-- A group stands or falls whole: one missing member, or one rejected row of it, decides for all.
WITH verdicts AS (
    SELECT
        _list_id,
        min(_policy) AS policy,
        min(_special_key) AS special_key,
        bool_and(is_empty) AS is_empty,
        min(CASE WHEN is_missing THEN $spelled END) AS first_missing
    FROM $entries AS entry
    GROUP BY _list_id
)

SELECT
    fact.*,
    verdict.first_missing IS NOT NULL AS $missing,
    CASE
        WHEN fact.$is_broken THEN 'queue'
        WHEN verdict.first_missing IS NOT NULL THEN verdict.policy
        WHEN verdict.is_empty AND fact.$discards_empty THEN 'discard'
        WHEN verdict.is_empty AND verdict.special_key = -1 THEN 'unknown'
    END AS $applied,
    $name || CASE
        WHEN fact.$is_broken THEN ' has a rejected row'
        WHEN verdict.is_empty THEN ' is empty'
        ELSE ' ' || verdict.first_missing || ' has not arrived'
    END AS $complaint
FROM $rows AS fact
JOIN verdicts AS verdict ON verdict._list_id = fact.$list_id
