WITH held AS (
    SELECT
        $spelled AS subject,
        _state,
        bool_or(_state = 'rejected' OR any_of($missing)) OVER (PARTITION BY $together) AS has_cause
    FROM $rows
    WHERE _state IN ('queued', 'rejected')
)

SELECT subject FROM held WHERE _state = 'queued' AND NOT coalesce(has_cause, false)
