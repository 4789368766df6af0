-- The first audit key holds a row's indicators as it came, whatever has been mended since.
SELECT created_audit_key, was_held, count(*)
FROM (
    SELECT created_audit_key, _state = 'queued' OR $was_queued <> 0 AS was_held FROM $rows WHERE _state <> 'rejected'
) AS arrived
GROUP BY created_audit_key, was_held
