SELECT
    count(*) FILTER (WHERE _state = 'queued') AS queued,
    count(*) FILTER (WHERE _state = 'discarded') AS discarded,
    count(*) FILTER (WHERE _state = 'kept' AND $undated <> 0 AND _replaced_by IS NULL) AS undated,
    count(*) FILTER (WHERE _state = 'circular') AS _circular,
    count(_replaced_by) AS _replaced
FROM $records
