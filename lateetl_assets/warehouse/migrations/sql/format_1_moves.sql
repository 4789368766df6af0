-- A move names only the keys that it changed. The others were as the next move found them, or as they are now.
WITH moves AS (
    SELECT
        datafeed_key, _line, audit_key - audit_key % 10000 AS _replaced_key,
        max(waited_for) AS waited_for, ';' || lower(max(former_keys)) AS former_keys
    FROM $moves AS move
    GROUP BY datafeed_key, _line, audit_key - audit_key % 10000
)

SELECT
    fact.$kept,
    coalesce(
        first_value(
            CASE WHEN strpos(move.former_keys, $pattern) > 0
            THEN CAST(split_part(split_part(move.former_keys, $pattern, 2), ';', 1) AS BIGINT) END
            IGNORE NULLS
        ) OVER from_then_on,
        fact.$key
    ) AS $key,
    CASE WHEN move.waited_for IS NULL THEN 'superseded' ELSE 'queued' END AS _state,
    move.waited_for AS _reason,
    move._replaced_key
FROM $rows AS fact
JOIN moves AS move ON move.datafeed_key = fact.datafeed_key AND move._line = fact._line
WINDOW from_then_on AS (
    PARTITION BY fact.$identity ORDER BY move._replaced_key ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING
)
