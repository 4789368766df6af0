SELECT
    delivery.path,
    reject._line AS line,
    reject.reason,
    reject.$raw AS raw,
    -- False once the file has been delivered again without this row, which is how a mended row looks.
    absence._line IS NULL AS is_in_file,
    delivery.received_at,
    reject.datafeed_key,
    reject.audit_key
FROM $set_aside AS reject
JOIN $datafeed AS delivery ON delivery.datafeed_key = reject.datafeed_key
LEFT JOIN $absences AS absence ON absence.datafeed_key = reject.datafeed_key AND absence._line = reject._line
WHERE reject.table_name = $table AND reject.state = 'rejected'
