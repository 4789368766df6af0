-- A group stands or falls whole: one missing member, or one rejected row of it, decides for all.
WITH lacks AS (
    SELECT _list_id, bool_or(is_empty) AS is_empty, min(CASE WHEN is_missing THEN $spelled END) AS first_missing
    FROM $entries AS entry
    WHERE is_empty OR is_missing
    GROUP BY _list_id
)

SELECT
    fact.*,
    own._list_id AS $list_id,
    lack.first_missing IS NOT NULL AS $missing,
    CASE
        WHEN fact.$is_broken THEN 'queue'
        WHEN lack.first_missing IS NOT NULL THEN own._policy
        WHEN lack.is_empty AND fact.$discards_empty THEN 'discard'
        WHEN lack.is_empty AND own._special_key = -1 THEN 'unknown'
    END AS $applied,
    $reference || CASE
        WHEN fact.$is_broken THEN ' has a rejected row'
        WHEN lack.is_empty THEN ' is empty'
        ELSE ' ' || lack.first_missing || ' has not arrived'
    END AS $complaint
FROM $rows AS fact
JOIN $cases AS own ON own.signature = fact.$whole_list AND all_of(own.$name = fact.$value)
LEFT JOIN lacks AS lack ON lack._list_id = own._list_id
