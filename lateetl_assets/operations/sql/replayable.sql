-- A row that its file no longer has was mended or withdrawn there, so it is not brought back.
SELECT bad.datafeed_key, bad._line, delivery.path, bad.raw
FROM $set_aside AS bad
JOIN $datafeed AS delivery ON delivery.datafeed_key = bad.datafeed_key
WHERE bad.table_name = $table AND bad.$is_chosen AND delivery.source = $source
    AND NOT EXISTS (
        SELECT 1 FROM $gone AS gone
        WHERE gone.table_name = bad.table_name AND gone.datafeed_key = bad.datafeed_key AND gone._line = bad._line
    )
ORDER BY bad.datafeed_key, bad._line
