-- A row with no verdict is one that its file no longer has.
SELECT
    fact.*,
    coalesce(
        verdict._state, CASE WHEN fact._outcome IN ('active', 'queued') THEN 'superseded' ELSE fact._outcome END
    ) AS _state,
    CASE
        WHEN coalesce(verdict._state, fact._outcome) = 'discarded' THEN fact._complaint
        WHEN verdict._state = 'queued' THEN coalesce(fact._complaint, 'another value of its row is queued')
    END AS _reason,
    coalesce(verdict._is_conflict, false) AS _is_conflict,
    coalesce(verdict._is_held_back, false) AS _is_held_back
FROM $rows AS fact
LEFT JOIN $verdicts AS verdict ON all_of(verdict.$identity = fact.$identity)
