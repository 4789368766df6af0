-- Each restated record gets a line of its own. So does each adopted member that the first snapshot agreed
-- with. A member that a reject excused holds that reject's place.
WITH stored AS (
    SELECT datafeed_key, _line, _effective_at, _snapshot_at, CAST(_state AS VARCHAR) AS _state, $kept
    FROM $records AS record
),

adopted AS (
    SELECT *, row_number() OVER (PARTITION BY $key ORDER BY _effective_at DESC, _line DESC) AS _recency
    FROM stored
    WHERE _effective_at <= $first_at AND datafeed_key NOT IN (SELECT datafeed_key FROM $successors AS snapshot)
),

excused AS (
    SELECT stored.*, bad._line AS _bad_line, count(*) OVER (PARTITION BY bad.datafeed_key, bad._line) AS _rivals
    FROM stored
    JOIN $set_aside AS bad ON bad.datafeed_key = stored.datafeed_key AND bad.state = 'rejected'
        AND all_of(strpos(bad.raw, '"' || CAST(stored.$part AS VARCHAR) || '"') > 0)
    WHERE stored._state = 'excused'
),

records AS (
    SELECT * FROM stored WHERE _state <> 'excused'

    UNION ALL

    SELECT datafeed_key, _bad_line, _effective_at, _snapshot_at, 'rejected', $kept FROM excused WHERE _rivals = 1

    UNION ALL

    SELECT $first_key, 0, $first_at, $first_at, _state, $kept FROM adopted
    WHERE _recency = 1 AND NOT _is_deleted AND NOT EXISTS (
        SELECT 1 FROM stored AS own
        WHERE own.datafeed_key = $first_key AND own._state <> 'excused' AND all_of(own.$key = adopted.$key)
    )
)

SELECT
    datafeed_key,
    CASE WHEN _line = 0 AND NOT _is_deleted THEN -row_number() OVER (PARTITION BY datafeed_key ORDER BY $key) ELSE _line END
        AS _line,
    _effective_at, _snapshot_at, _state, $kept
FROM records
