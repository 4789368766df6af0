SELECT DISTINCT $table AS table_name, datafeed_key, _line, successor_key
FROM $matches
WHERE NOT is_new AND NOT is_repeat
