-- The values of one source row share its line, and often its moves.
SELECT DISTINCT move.audit_key, move.waited_for, move.former_keys, audit.started_at, audit.operation
FROM $moves AS move
JOIN $audit AS audit ON audit.audit_key = move.audit_key - move.audit_key % $stride
WHERE move.table_name = $table AND move.datafeed_key = $datafeed_key AND move._line = $line
