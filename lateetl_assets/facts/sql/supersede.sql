-- Within a grain, the newest row that can load is active. Older rows are superseded, queued ones too,
-- and newer ones that cannot load yet stay as they are. A row equal to the one before it is a duplicate.
WITH compared AS (
    SELECT
        *,
        coalesce(
            _outcome NOT IN ('rejected', 'filtered', 'absent')
                AND lag(_outcome) OVER oldest_first NOT IN ('rejected', 'filtered', 'absent'),
            false
        ) AND _version IS NOT DISTINCT FROM lag(_version) OVER oldest_first AS _is_same_version,
        all_of($value IS NOT DISTINCT FROM lag($value) OVER oldest_first) AS _is_equal,
        -- A partial row that only adds to the one before it is no sign of too coarse a grain.
        NOT $is_partial OR any_of(coalesce($kept <> lag($kept) OVER oldest_first, false)) AS _overwrites,
        datafeed_key = lag(datafeed_key) OVER oldest_first AS _is_same_file
    FROM $rows AS contender
    WINDOW oldest_first AS (PARTITION BY $grain ORDER BY _version NULLS FIRST, datafeed_key, _line)
),

classed AS (
    SELECT
        $identity, $grain, _version, _former_state,
        CASE WHEN _is_same_version AND _is_equal THEN 'duplicate' ELSE _outcome END AS _outcome,
        _takes_effect AND NOT (_is_same_version AND _is_equal) AS _takes_effect,
        _is_same_version AND _is_same_file AND NOT _is_equal AND _overwrites AS _is_conflict
    FROM compared
),

ranked AS (
    SELECT
        *,
        count(CASE WHEN _takes_effect THEN 1 END) OVER newer > 0 AS _is_overtaken,
        count(CASE WHEN _outcome <> 'duplicate' THEN 1 END) OVER newer = 0 AS _is_newest,
        lag(CASE WHEN _takes_effect THEN _outcome END IGNORE NULLS) OVER oldest_first AS _in_force
    FROM classed
    WINDOW
        oldest_first AS (PARTITION BY $grain ORDER BY _version NULLS FIRST, datafeed_key, _line),
        newer AS (
            PARTITION BY $grain ORDER BY _version NULLS FIRST, datafeed_key, _line
            ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING
        )
)

SELECT
    $identity,
    CASE
        -- A row that was superseded has left the queue, so it does not expire from it.
        WHEN _is_overtaken AND _outcome = 'discarded' AND _former_state = 'superseded' THEN 'superseded'
        WHEN _is_overtaken AND _outcome IN ('active', 'queued') THEN 'superseded'
        ELSE _outcome
    END AS _state,
    _is_conflict,
    _is_newest AND NOT _takes_effect AND _outcome <> 'duplicate' AND _in_force IS NOT DISTINCT FROM 'active'
        AS _is_held_back
FROM ranked
WHERE _outcome <> 'absent'
