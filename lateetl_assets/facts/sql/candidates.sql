-- Rows as they were received, with what earlier executions made of them. A pending row has no past.
SELECT
    stored.$given,
    stored._received_at,
    stored.$flags AS _flags,
    CASE WHEN stored.created_audit_key < $first_key THEN stored.created_audit_key END AS _created_audit_key,
    stored.$remembered AS $former,
    absence._line IS NOT NULL AS _is_absent,
    coalesce(absence.is_withdrawn, false) AS _is_withdrawn
FROM $rows AS stored
LEFT JOIN $absences AS absence ON absence.datafeed_key = stored.datafeed_key AND absence._line = stored._line
