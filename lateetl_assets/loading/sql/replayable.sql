-- A reject that its file no longer has was mended there, and is not brought back, unless the model says
-- what becomes of rows that go.
SELECT bad.datafeed_key, bad._line, delivery.path, bad.raw, bad.state
FROM $set_aside AS bad
JOIN $datafeed AS delivery ON delivery.datafeed_key = bad.datafeed_key
JOIN $receipts AS receipt ON receipt.table_name = bad.table_name AND receipt.datafeed_key = bad.datafeed_key
LEFT JOIN $absences AS absence ON absence.datafeed_key = bad.datafeed_key AND absence._line = bad._line
WHERE bad.table_name = $table AND bad.$is_chosen AND receipt.source = $source
    AND ($is_gone_explained OR bad.state <> 'rejected' OR NOT coalesce(absence.is_gone, false))
ORDER BY bad.datafeed_key, bad._line
