-- A dated record replaces an undated one with the same values that came no later than it did, unless a
-- differing record had come by then for a time between the two.
MERGE INTO $target AS target
USING (
    WITH records AS (
        SELECT
            $key AS $part, $value AS $said, datafeed_key, _line, _effective_at, _replaced_by,
            $undated <> 0 AS is_undated
        FROM $records AS record
        WHERE _state = 'kept'
    ),

    -- Records that agree in everything are judged once, and a dated one counts from when it first came.
    undated AS (
        SELECT DISTINCT $part, $said, _effective_at, datafeed_key FROM records WHERE is_undated
    ),

    others AS (
        SELECT $part, $said, _effective_at, is_undated, min(datafeed_key) AS datafeed_key
        FROM records
        GROUP BY $part, $said, _effective_at, is_undated
    ),

    -- Going away from the undated record's time, each record sees those that it has passed.
    pairs AS (
        SELECT
            undated.*,
            other.datafeed_key AS other_key,
            other._effective_at AS other_at,
            NOT other.is_undated AS is_dated,
            any_of(other.$said IS DISTINCT FROM undated.$said) AS differs
        FROM undated
        JOIN others AS other ON all_of(other.$part = undated.$part)
        WHERE EXISTS (SELECT 1 FROM others AS dated WHERE NOT dated.is_undated AND all_of(dated.$part = undated.$part))
    ),

    passed AS (
        SELECT
            *,
            min(CASE WHEN differs AND other_at <> _effective_at THEN other_key END) OVER (
                PARTITION BY $part, $said, _effective_at, datafeed_key, other_at > _effective_at
                ORDER BY
                    CASE WHEN other_at > _effective_at THEN other_at END,
                    other_at DESC,
                    differs
                ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW
            ) AS obstacle_key
        FROM pairs
    ),

    replacements AS (
        SELECT $part, $said, _effective_at, datafeed_key, min(other_key) AS dated_key
        FROM passed
        WHERE is_dated AND NOT differs AND other_key >= datafeed_key AND coalesce(obstacle_key > other_key, true)
        GROUP BY $part, $said, _effective_at, datafeed_key
    )

    SELECT record.datafeed_key, record._line, found.dated_key
    FROM records AS record
    LEFT JOIN replacements AS found
        ON all_of(found.$part = record.$part)
        AND all_of(found.$said IS NOT DISTINCT FROM record.$said)
        AND found._effective_at = record._effective_at
        AND found.datafeed_key = record.datafeed_key
        AND record.is_undated
    WHERE record._replaced_by IS DISTINCT FROM found.dated_key
) AS replaced
ON target.datafeed_key = replaced.datafeed_key AND target._line = replaced._line
WHEN MATCHED THEN UPDATE SET _replaced_by = replaced.dated_key
