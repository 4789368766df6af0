-- Only deliveries that still stand, so that a refused file stops counting once it is mended or removed.
WITH standing AS (
    SELECT result.*, delivery.path
    FROM $results AS result
    JOIN $receipts AS receipt ON receipt.table_name = result.table_name AND receipt.datafeed_key = result.datafeed_key
    JOIN $datafeed AS delivery ON delivery.datafeed_key = result.datafeed_key
    WHERE result.table_name = $table AND receipt.status <> 'retracted'
)

SELECT path, $column
FROM standing
WHERE audit_key = (SELECT max(audit_key) FROM standing)
ORDER BY success, rows_unexpected DESC, path, check_name, expectation, kwargs
