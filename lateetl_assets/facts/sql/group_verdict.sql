-- A group stands or falls whole: one missing member, or one rejected row of it, decides for all.
SELECT
    fact.*,
    lack.first_missing IS NOT NULL AS $missing,
    CASE
        WHEN fact.$is_broken THEN 'queue'
        WHEN lack.first_missing IS NOT NULL THEN fact.$policy
        WHEN lack.is_empty AND fact.$discards_empty THEN 'discard'
        WHEN lack.is_empty AND fact.$special_key = -1 THEN 'unknown'
    END AS $applied,
    CASE
        WHEN fact.$is_broken THEN $reference || ' has a rejected row'
        WHEN lack.is_empty THEN $reference || ' is empty'
        ELSE $reference || ' ' || lack.first_missing || ' has not arrived'
    END AS $complaint
FROM $rows AS fact
LEFT JOIN $lacks AS lack ON lack.signature = fact.$whole_list
