WITH last_load AS (
    SELECT datafeed_key, received FROM $receipts
    WHERE table_name = $table AND status = 'loaded' AND audit_key = $last_load
)

SELECT count(*), count(last_load.datafeed_key), (SELECT sum(received) FROM last_load)
FROM $rows AS found
LEFT JOIN last_load ON last_load.datafeed_key = found.datafeed_key
