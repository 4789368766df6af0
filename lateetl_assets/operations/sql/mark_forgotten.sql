SELECT
    staged.*,
    (
        $is_keyed AND EXISTS (SELECT 1 FROM $members AS member WHERE all_of(member.$key = staged.$key))
    ) OR CASE
        WHEN staged._raw IS NOT NULL AND (NOT $is_keyed OR strpos(staged._raw, $malformed) > 0)
        THEN regexp_matches(lower(staged._raw), $mention)
        ELSE false
    END AS _is_forgotten
FROM $rows AS staged
