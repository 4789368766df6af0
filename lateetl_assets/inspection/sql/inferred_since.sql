SELECT member.natural_key, execution.started_at AS inferred_at
FROM (
    SELECT $spelled AS natural_key, created_audit_key FROM $dimension
    WHERE is_inferred AND $key IN (SELECT _member_key FROM $named AS named)
) AS member
JOIN $audit AS execution ON execution.audit_key = member.created_audit_key
