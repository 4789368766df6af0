-- The records that came after an undated one which this delivery replaced.
SELECT *
FROM $records AS record
WHERE EXISTS (
    SELECT 1 FROM $records AS undated
    WHERE undated._replaced_by = $key
        AND undated.datafeed_key < record.datafeed_key
        AND all_of(undated.$compared = record.$compared)
)
