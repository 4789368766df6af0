MERGE INTO $records AS target
USING (
    WITH judged AS (
        SELECT
            record.datafeed_key,
            record._line,
            record._state AS former_state,
            CASE
                WHEN standing._line IS NULL AND any_of(record.$compared_to <> record.$compared_key) THEN 'circular'
                ELSE 'kept'
            END AS _state,
            record.$stamp AS audit_key
        FROM $records AS record
        LEFT JOIN $ranked AS standing ON standing.datafeed_key = record.datafeed_key AND standing._line = record._line
        WHERE record._state IN ('kept', 'circular')
    )

    SELECT * FROM judged WHERE _state <> former_state
) AS moved
ON target.datafeed_key = moved.datafeed_key AND target._line = moved._line
WHEN MATCHED THEN UPDATE SET _state = moved._state, audit_key = moved.audit_key
