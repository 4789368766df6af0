-- Members by when a row first named them and when their first record came. Both are NULL for those on time.
-- A key that never came, and that no row names any more, was a mistake and is left out.
WITH needed AS (
    SELECT $part, min(_received_at) AS needed_at, bool_or(_is_standing) AS is_standing
    FROM $needs AS need
    WHERE all_of($part IS NOT NULL)
    GROUP BY $part
),

came AS (
    SELECT $key AS $part, min(_received_at) AS came_at FROM $records
    WHERE _state IN ('kept', 'queued') AND NOT _is_deleted
    GROUP BY $key
),

members AS (
    SELECT
        CASE WHEN came_at IS NULL OR came_at > needed_at THEN needed_at END AS needed_at,
        CASE WHEN came_at > needed_at THEN came_at END AS came_at
    FROM needed
    LEFT JOIN came ON all_of(came.$part = needed.$part)
    WHERE needed_at IS NOT NULL AND (is_standing OR came_at IS NOT NULL)
)

SELECT needed_at, came_at, count(*) FROM members GROUP BY needed_at, came_at
