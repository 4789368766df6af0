-- Stored rows as they were received, with what earlier executions made of them. A verdict of this
-- execution is only provisional, and a replayed row has none.
SELECT
    stored.$given,
    stored._received_at,
    stored.$flags AS _flags,
    CASE WHEN stored.created_audit_key < $first_key THEN stored.created_audit_key END AS _created_audit_key,
    CASE WHEN stored.created_audit_key < $first_key OR stored._state = 'rejected' THEN stored._state END
        AS _former_state,
    stored._reason AS _former_reason,
    stored.$key AS $former_key,
    gone._line IS NOT NULL AS _is_gone
FROM $rows AS stored
LEFT JOIN $gone AS gone ON gone.datafeed_key = stored.datafeed_key AND gone._line = stored._line
