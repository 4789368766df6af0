-- A dated record replaces an undated one with the same values, unless a differing record lies between.
MERGE INTO $records AS target
USING (
    WITH undated AS (
        SELECT * FROM $records WHERE $undated <> 0 AND _replaced_by IS NULL
    ),

    siblings AS (
        SELECT * FROM $records AS record
        WHERE _replaced_by IS NULL AND EXISTS (SELECT 1 FROM undated WHERE all_of(undated.$key = record.$key))
    ),

    newly_seen AS (
        SELECT * FROM siblings AS dated
        WHERE $undated = 0 AND audit_key >= $first_key AND NOT EXISTS (
            SELECT 1 FROM siblings AS known
            WHERE known.audit_key < $first_key
                AND known.$undated = 0
                AND all_of(known.$key = dated.$key)
                AND known._effective_at = dated._effective_at
                AND all_of(known.$value IS NOT DISTINCT FROM dated.$value)
        )
    ),

    pairs AS (
        SELECT
            undated.datafeed_key,
            undated._line,
            dated.datafeed_key AS dated_key,
            count(obstacle._line) AS obstacles
        FROM undated
        JOIN newly_seen AS dated
            ON all_of(dated.$key = undated.$key) AND all_of(dated.$value IS NOT DISTINCT FROM undated.$value)
        LEFT JOIN siblings AS obstacle
            ON all_of(obstacle.$key = undated.$key)
            AND obstacle._effective_at > least(undated._effective_at, dated._effective_at)
            AND obstacle._effective_at < greatest(undated._effective_at, dated._effective_at)
            AND any_of(obstacle.$value IS DISTINCT FROM undated.$value)
        GROUP BY undated.datafeed_key, undated._line, dated.datafeed_key, dated._line
    )

    SELECT datafeed_key, _line, min(dated_key) AS dated_key
    FROM pairs
    WHERE obstacles = 0
    GROUP BY datafeed_key, _line
) AS replaced
ON target.datafeed_key = replaced.datafeed_key AND target._line = replaced._line
WHEN MATCHED THEN UPDATE SET _replaced_by = replaced.dated_key
