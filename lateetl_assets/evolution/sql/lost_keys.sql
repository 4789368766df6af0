-- The adopted versions at whose start no version would begin.
SELECT $surrogate_key, $member, count(*) OVER ()
FROM $dimension AS version
WHERE valid_from > $beginning AND valid_from < valid_to
    AND EXISTS (
        SELECT 1 FROM $adopted AS record
        WHERE all_of(record.$key = version.$key) AND record._effective_at = version.valid_from AND record._line > 0
    )
    AND NOT ($has_versions AND EXISTS (
        SELECT 1 FROM $spans AS span WHERE all_of(span.$key = version.$key) AND span.valid_from = version.valid_from
    ))
ORDER BY $surrogate_key
LIMIT $most
