SELECT
    table_name, datafeed_key, _line, min(successor_key) AS successor_key, min(successor_key) AS noted_key,
    CAST(NULL AS BIGINT) AS ended_key, bool_or(is_gone) AS is_gone, false AS is_torn
FROM $found AS absence
WHERE successor_key IS NOT NULL
GROUP BY table_name, datafeed_key, _line
