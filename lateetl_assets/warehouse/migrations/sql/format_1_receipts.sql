SELECT
    receipt.table_name, receipt.datafeed_key, delivery.source, delivery.path, delivery.size, delivery.checksum,
    delivery.received_at, receipt.audit_key, receipt.status, receipt.received, receipt.repeated, receipt.gone,
    receipt.refusal
FROM lateetl_receipts AS receipt
JOIN dim_datafeed AS delivery ON delivery.datafeed_key = receipt.datafeed_key
ORDER BY receipt.table_name, receipt.datafeed_key
