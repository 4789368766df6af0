-- The earlier state of each member that this snapshot changes. One that had not appeared was absent.
SELECT $old_key AS $key, $old_value AS $value, _was_deleted AS _is_deleted, coalesce(_old_audit_key, 0) AS audit_key
FROM $compared
WHERE _is_change
