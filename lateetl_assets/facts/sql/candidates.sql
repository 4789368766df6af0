-- Rows as they were received, with what earlier executions made of them. A pending row has no past.
SELECT
    stored.$given,
    stored._received_at,
    stored.$flags AS _flags,
    CASE WHEN stored.created_audit_key < $first_key THEN stored.created_audit_key END AS _created_audit_key,
    stored.$remembered AS $former,
    gone._line IS NOT NULL AS _is_gone
FROM $rows AS stored
LEFT JOIN $gone AS gone ON gone.datafeed_key = stored.datafeed_key AND gone._line = stored._line
