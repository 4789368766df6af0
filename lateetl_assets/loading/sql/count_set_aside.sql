SELECT
    count(*) FILTER (WHERE state = 'rejected') AS rejected,
    count(*) FILTER (WHERE state = 'discarded') AS filtered,
    count(*) FILTER (WHERE state = 'rejected' AND audit_key = $audit_key) AS newly_rejected
FROM $set_aside
WHERE table_name = $table
