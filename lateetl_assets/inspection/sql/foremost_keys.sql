-- Each order takes its turn, so a single row that holds a large amount is never crowded out.
SELECT $column
FROM (SELECT *, $best_rank AS _rank FROM $keys AS missing) AS ranked
ORDER BY _rank, queued_rows DESC, waits_for, missing_key
LIMIT $shown
