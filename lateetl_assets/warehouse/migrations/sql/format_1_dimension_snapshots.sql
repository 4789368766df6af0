-- A record was absent from the next snapshot that had one of its member, and went with any later deletion.
WITH followed AS (
    SELECT
        record.datafeed_key,
        record._line,
        record._state,
        lead(snapshot.datafeed_key IGNORE NULLS) OVER (
            PARTITION BY record.$key ORDER BY record._effective_at, record.datafeed_key, record._line
        ) AS successor_key,
        bool_or(record._line = 0) OVER (
            PARTITION BY record.$key ORDER BY record._effective_at DESC, record.datafeed_key DESC, record._line DESC
        ) AS is_gone
    FROM $records AS record
    LEFT JOIN $successors AS snapshot ON snapshot.datafeed_key = record.datafeed_key
)

SELECT $table AS table_name, datafeed_key, _line, successor_key, is_gone FROM followed
WHERE _line <> 0 AND _state <> 'rejected'

UNION ALL

SELECT $table, bad.datafeed_key, bad._line, snapshot.successor_key, false
FROM $set_aside AS bad
JOIN $successors AS snapshot ON snapshot.datafeed_key = bad.datafeed_key
