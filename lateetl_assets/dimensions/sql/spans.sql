-- A span starts where a tracked value, or being deleted, differs from the record before.
WITH compared AS (
    SELECT
        $key, $tracked, _at, _is_deleted, _has_values, _flags, datafeed_key,
        _is_deleted IS DISTINCT FROM lag(_is_deleted) OVER history
            OR (_has_values AND any_of($tracked IS DISTINCT FROM lag($tracked) OVER history)) AS _is_change
    FROM $timeline AS timeline
    WINDOW history AS (PARTITION BY $key ORDER BY _at)
)

SELECT
    $key,
    -- A deletion supplies no values, so it keeps the last known ones.
    CASE WHEN _has_values THEN $tracked ELSE lag($tracked) OVER history END AS $tracked,
    CASE WHEN lag(_at) OVER history IS NULL THEN $beginning ELSE _at END AS valid_from,
    coalesce(lead(_at) OVER history, $end) AS valid_to,
    _is_deleted,
    _flags,
    datafeed_key
FROM compared
WHERE _is_change
WINDOW history AS (PARTITION BY $key ORDER BY _at)
