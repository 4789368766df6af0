SELECT delivery.path, reject._line, reject.reason
FROM $set_aside AS reject
JOIN $datafeed AS delivery ON delivery.datafeed_key = reject.datafeed_key
WHERE reject.table_name = $table AND reject.audit_key = $audit_key AND reject.state = 'rejected'
ORDER BY reject.datafeed_key, reject._line
LIMIT 1
