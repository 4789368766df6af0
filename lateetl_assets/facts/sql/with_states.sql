-- A row with no verdict had no rival, or is withdrawn.
WITH judged AS (
    SELECT
        fact.*,
        CASE
            WHEN verdict._state IS NOT NULL THEN verdict._state
            WHEN fact._is_withdrawn AND (fact._outcome IN ('active', 'queued') OR fact._former_state = 'superseded')
                THEN 'superseded'
            ELSE fact._outcome
        END AS _state,
        coalesce(verdict._is_conflict, false) AS _is_conflict,
        coalesce(verdict._is_held_back, false) AS _is_held_back
    FROM $rows AS fact
    LEFT JOIN $verdicts AS verdict ON all_of(verdict.$identity = fact.$identity)
)

SELECT
    *,
    CASE WHEN _state IN ('queued', 'discarded') THEN coalesce(_complaint, 'another value of its row is queued') END
        AS _reason
FROM judged
