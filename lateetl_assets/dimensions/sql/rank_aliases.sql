-- The records of keys that ever led anywhere, oldest first. One that repeats the one before it is as old as
-- that, so an alias that is sent again is not taken for the newest of a circle.
WITH in_force AS (
    SELECT * FROM $records AS record WHERE _state IN ('kept', 'circular')
),

ranked AS (
    SELECT
        $compared_key AS $key, $to, datafeed_key, _line,
        row_number() OVER (ORDER BY _effective_at, datafeed_key, _line) AS _rank
    FROM in_force AS record
    WHERE EXISTS (
        SELECT 1 FROM in_force AS other
        WHERE all_of(other.$compared_key = record.$compared_key) AND any_of(other.$compared_to <> other.$compared_key)
    )
),

compared AS (
    SELECT *, any_of($compared_to IS DISTINCT FROM lag($compared_to) OVER history) AS _is_change
    FROM ranked
    WINDOW history AS (PARTITION BY $key ORDER BY _rank)
)

SELECT
    $key, $to, datafeed_key, _line, _rank,
    max(CASE WHEN _is_change THEN _rank ELSE 0 END) OVER (PARTITION BY $key ORDER BY _rank) AS _since
FROM compared
