SELECT bad.datafeed_key, bad._line, delivery.path, bad.raw
FROM $set_aside AS bad
JOIN $datafeed AS delivery ON delivery.datafeed_key = bad.datafeed_key
JOIN $receipts AS receipt ON receipt.table_name = bad.table_name AND receipt.datafeed_key = bad.datafeed_key
WHERE bad.table_name = $table AND receipt.source = $source
ORDER BY bad.datafeed_key, bad._line
