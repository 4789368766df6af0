-- The log has the last word: no record takes effect after one that follows it there.
-- A record with no place in the log is older than the log.
WITH standing AS (
    SELECT
        *,
        lead(_log_position) OVER (PARTITION BY $key ORDER BY _log_position NULLS FIRST, _effective_at) AS _next
    FROM $records AS record
    WHERE _state IN ('kept', 'filtered') AND _replaced_by IS NULL AND NOT coalesce(_truncated, false)
),

events AS (
    SELECT $of_member, $of_truncation FROM standing

    UNION ALL

    SELECT record.$of_member, truncation.$of_truncation
    FROM standing AS record
    JOIN $truncations AS truncation
        ON truncation._log_position > coalesce(record._log_position, -1)
        AND truncation._log_position < coalesce(record._next, truncation._log_position + 1)
    WHERE NOT record._is_deleted
)

SELECT
    $untimed,
    min(_effective_at) OVER (
        PARTITION BY $key ORDER BY _log_position DESC NULLS LAST, _effective_at DESC ROWS UNBOUNDED PRECEDING
    ) AS _effective_at
FROM events
