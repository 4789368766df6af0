-- A grain has one active row before an execution, or none, and likewise after it. The one after succeeds
-- the one before or, with none before, its own former self.
-- These rows' grain is never NULL, and only plain equality lets Trino join by hash.
WITH shown AS (
    SELECT DISTINCT $grain AS $part_of_grain, true AS _was_shown FROM $replaced AS replaced WHERE _state = 'active'
),

active AS (
    SELECT * FROM $written AS written WHERE _state = 'active'
),

deletions AS (
    SELECT * FROM $written AS written WHERE _state IN ('deleted', 'filtered')
)

SELECT
    former.$column,
    $replaced_key AS _replaced_key,
    later.$identity AS $successor,
    CASE
        WHEN former._state <> 'active' AND later._line IS NULL THEN NULL
        WHEN any_of($is_aliased) AND NOT $is_rebuilt THEN 'aliased'
        WHEN former._state = 'queued' THEN 'released'
        WHEN later._line IS NULL
            AND EXISTS (SELECT 1 FROM deletions WHERE all_of(deletions.$grain = former.$grain)) THEN 'deleted'
        WHEN any_of(later.$identity <> former.$identity) THEN 'corrected'
        WHEN $is_rebuilt THEN 'model changed'
        WHEN later._line IS NULL THEN 'removed'
        WHEN former._state = 'superseded' THEN 'restored'
        WHEN any_of(later.$value IS DISTINCT FROM former.$value) THEN 'corrected'
        WHEN any_of(later.$part IS DISTINCT FROM former.$part) THEN 're-allocated'
        WHEN any_of(later.$key IS DISTINCT FROM former.$key) THEN 're-keyed'
        WHEN any_of(former.$missing AND NOT later.$missing) THEN 'filled in'
        ELSE 'flagged'
    END AS _cause
FROM $replaced AS former
LEFT JOIN shown ON all_of(shown.$part_of_grain = former.$grain)
LEFT JOIN active AS later
    ON all_of(later.$grain = former.$grain)
    AND (former._state = 'active' OR (shown._was_shown IS NULL AND all_of(later.$identity = former.$identity)))
LEFT JOIN $written AS $itself ON all_of(itself.$identity = former.$identity)
