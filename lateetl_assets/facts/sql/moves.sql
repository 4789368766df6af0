SELECT $table AS table_name, datafeed_key, _line, audit_key, _waited_for AS waited_for, _former_keys AS former_keys
FROM $changed
WHERE _waited_for IS NOT NULL OR _former_keys IS NOT NULL
