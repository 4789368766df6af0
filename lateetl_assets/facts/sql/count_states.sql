SELECT
    count(*) FILTER (WHERE _state = 'active') AS active,
    count(*) FILTER (WHERE _state = 'superseded') AS superseded,
    count(*) FILTER (WHERE _state = 'duplicate') AS duplicate,
    count(*) FILTER (WHERE _state = 'deleted') AS deleted,
    count(*) FILTER (WHERE _state = 'queued') AS queued,
    count(*) FILTER (WHERE _state = 'discarded') AS discarded,
    count(*) FILTER (WHERE _is_conflict) AS conflicts,
    count(*) FILTER (WHERE _is_held_back) AS held_back,
    count(*) FILTER (WHERE $missing) AS $missing
FROM $rows
