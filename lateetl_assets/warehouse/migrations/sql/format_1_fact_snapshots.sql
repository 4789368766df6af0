-- Each row was absent from the next snapshot. It is gone if its grain has no active fact.
SELECT
    $table AS table_name, fact.datafeed_key, fact._line, snapshot.successor_key,
    NOT bool_or(fact._state = 'active') OVER (PARTITION BY fact.$grain) AS is_gone
FROM $rows AS fact
JOIN $successors AS snapshot ON snapshot.datafeed_key = fact.datafeed_key

UNION ALL

SELECT $table, bad.datafeed_key, bad._line, snapshot.successor_key, false
FROM $set_aside AS bad
JOIN $successors AS snapshot ON snapshot.datafeed_key = bad.datafeed_key
