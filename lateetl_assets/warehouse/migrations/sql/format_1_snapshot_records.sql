-- Each restated record gets a line of its own. So does each adopted member that the first snapshot agreed with.
WITH adopted AS (
    SELECT *, row_number() OVER (PARTITION BY $key ORDER BY _effective_at DESC, _line DESC) AS _recency
    FROM $records AS record
    WHERE _effective_at <= $first_at AND datafeed_key NOT IN (SELECT datafeed_key FROM $successors AS snapshot)
),

records AS (
    SELECT datafeed_key, _line, _effective_at, _snapshot_at, $kept FROM $records AS record
    WHERE CAST(_state AS VARCHAR) <> 'excused'

    UNION ALL

    SELECT $first_key, 0, $first_at, $first_at, $kept FROM adopted
    WHERE _recency = 1 AND NOT _is_deleted AND NOT EXISTS (
        SELECT 1 FROM $records AS own
        WHERE own.datafeed_key = $first_key AND CAST(own._state AS VARCHAR) <> 'excused' AND all_of(own.$key = adopted.$key)
    )
)

SELECT
    datafeed_key,
    CASE WHEN _line = 0 AND NOT _is_deleted THEN -row_number() OVER (PARTITION BY datafeed_key ORDER BY $key) ELSE _line END
        AS _line,
    _effective_at, _snapshot_at, $kept
FROM records
