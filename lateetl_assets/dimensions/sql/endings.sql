-- A record's end with no successor is a deletion. Feeds often end a record on the last day or second
-- that it holds, so a successor that starts one tick later leaves no gap.
WITH records AS (
    SELECT
        *,
        lead(_at) OVER (PARTITION BY $key ORDER BY _at) AS _next_at,
        CASE WHEN _ends_at > _at THEN _ends_at ELSE _at + INTERVAL 1 SECOND * $tick END AS _deleted_at
    FROM $timeline AS timeline
)

SELECT $key, $value, _at, _is_deleted, _has_values, _flags, datafeed_key
FROM records

UNION ALL

SELECT $key, NULL AS $value, _deleted_at, true, false, 0, datafeed_key
FROM records
WHERE NOT _is_deleted
    AND _ends_at < TIMESTAMP '9999-01-01'
    AND (
        _next_at IS NULL
        OR (_next_at > _deleted_at AND _next_at > _ends_at + INTERVAL 1 SECOND * $tolerance)
    )
