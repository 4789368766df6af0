MERGE INTO $records AS target
USING (
    SELECT
        record.datafeed_key,
        record._line,
        CASE WHEN absence._line IS NULL THEN $first_state ELSE 'removed' END AS _state,
        record.$stamp AS audit_key
    FROM $records AS record
    LEFT JOIN $withdrawn AS absence ON absence.datafeed_key = record.datafeed_key AND absence._line = record._line
    WHERE record._state IN ('kept', 'queued', 'circular', 'removed') AND (record._state = 'removed') = (absence._line IS NULL)
) AS moved
ON target.datafeed_key = moved.datafeed_key AND target._line = moved._line
WHEN MATCHED THEN UPDATE SET _state = moved._state, audit_key = moved.audit_key
