CASE
    WHEN _is_deleted THEN 'kept'
    WHEN any_of($policy = 'discard') THEN 'discarded'
    WHEN any_of($policy = 'queue') THEN 'queued'
    ELSE 'kept'
END
