-- A later snapshot with no record of a member agreed with the state before it. Write that state down
-- at the first such snapshot that could be read for the member, unless it has a record of its own.
WITH successors AS (
    SELECT
        state.$key,
        state.$value,
        state._is_deleted,
        state.audit_key,
        later._effective_at,
        later.datafeed_key,
        record._state,
        row_number() OVER (PARTITION BY state.$compared_key ORDER BY later._effective_at, later.datafeed_key) AS _turn
    FROM $states AS state
    CROSS JOIN $later AS later
    LEFT JOIN $records AS record
        ON record.datafeed_key = later.datafeed_key AND all_of(record.$compared_key = state.$compared_key)
    WHERE record._state IS DISTINCT FROM 'excused'
)

SELECT
    datafeed_key, 0 AS _line, $key, $value, _effective_at AS _snapshot_at, _effective_at, NULL AS _ends_at,
    _is_deleted, $state AS _state, NULL AS _replaced_by, $now AS _received_at,
    $first_key + audit_key % $stride AS audit_key
FROM successors
WHERE _turn = 1 AND _state IS NULL
