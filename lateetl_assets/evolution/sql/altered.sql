SELECT *
FROM $former AS former
WHERE NOT EXISTS (
    SELECT 1 FROM $rows AS later
    WHERE all_of(later.$identity = former.$identity) AND all_of(later.$value IS NOT DISTINCT FROM former.$value)
)
