-- Discard beats queue, and queue beats loading. A discarded row stays so until it is replayed.
SELECT
    *,
    CASE
        WHEN _former_state = 'rejected' THEN 'rejected'
        WHEN _former_state = 'filtered' THEN 'filtered'
        WHEN $is_deletion THEN 'deleted'
        WHEN _former_state = 'discarded' THEN 'discarded'
        WHEN $header_has_ended OR $is_left_out THEN 'deleted'
        WHEN any_of($discarding = 'discard') THEN 'discarded'
        WHEN $incomplete IS NOT NULL OR any_of($queueing = 'queue') THEN 'queued'
        ELSE 'active'
    END AS _outcome,
    CASE
        WHEN _former_state = 'discarded' THEN _former_reason
        WHEN any_of($discarding = 'discard')
            THEN substr(joined(CASE WHEN $discarding = 'discard' THEN '; ' || $why_discarded ELSE '' END), 3)
        WHEN $incomplete IS NOT NULL THEN $incomplete
        WHEN any_of($queueing = 'queue')
            THEN substr(joined(CASE WHEN $queueing = 'queue' THEN '; ' || $why_queued ELSE '' END), 3)
    END AS _complaint,
    coalesce($date, CASE WHEN $is_headless THEN -1 ELSE -2 END) AS $date_key
FROM $rows AS fact
