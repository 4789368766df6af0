WITH kinds AS (
    SELECT _state, _is_conflict, _is_held_back, $missing, count(*) AS row_count
    FROM $rows AS fact
    GROUP BY _state, _is_conflict, _is_held_back, $missing
)

SELECT
    sum(row_count) FILTER (WHERE _state = 'active') AS active,
    sum(row_count) FILTER (WHERE _state = 'superseded') AS superseded,
    sum(row_count) FILTER (WHERE _state = 'duplicate') AS duplicate,
    sum(row_count) FILTER (WHERE _state = 'deleted') AS deleted,
    sum(row_count) FILTER (WHERE _state = 'queued') AS queued,
    sum(row_count) FILTER (WHERE _state = 'discarded') AS discarded,
    sum(row_count) FILTER (WHERE _is_conflict) AS conflicts,
    sum(row_count) FILTER (WHERE _is_held_back) AS held_back,
    sum(row_count) FILTER (WHERE $missing) AS $missing
FROM kinds
