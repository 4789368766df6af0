-- A row that is alone in its grain has nothing to supersede, repeat or hold back.
SELECT
    *,
    _outcome AS _state,
    CASE WHEN _outcome IN ('queued', 'discarded') THEN _complaint END AS _reason,
    false AS _is_conflict,
    false AS _is_held_back
FROM $rows AS fact
