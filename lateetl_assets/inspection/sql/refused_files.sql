SELECT delivery.path, receipt.refusal
FROM $receipts AS receipt
JOIN $datafeed AS delivery ON delivery.datafeed_key = receipt.datafeed_key
WHERE receipt.table_name = $table AND receipt.status = 'refused'
ORDER BY delivery.path
