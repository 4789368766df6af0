SELECT datafeed_key, count(*)
FROM (
    SELECT datafeed_key FROM $records AS record WHERE _line <> 0 AND _state <> 'rejected'
    UNION ALL
    SELECT datafeed_key FROM $set_aside AS bad
) AS line
GROUP BY datafeed_key
