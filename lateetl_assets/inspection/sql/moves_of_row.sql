-- A row that was removed and read again starts a new story.
SELECT former.*, audit.started_at AS _replaced_at, audit.operation AS _operation
FROM $replaced AS former
JOIN $audit AS audit ON audit.audit_key = former._replaced_key
WHERE former._replaced_key > $created_audit_key
