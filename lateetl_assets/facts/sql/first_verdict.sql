-- Only a row that ends up active may infer a member, so one that needs to is left pending.
SELECT
    *,
    CASE WHEN _outcome = 'active' AND any_of($key IS NULL) THEN 'pending' ELSE _outcome END AS _state,
    CASE WHEN _outcome IN ('queued', 'discarded') THEN _complaint END AS _reason
FROM $rows AS fact
