-- For each column, the last value that a row up to this one gave, and whether the last thing said was "empty".
SELECT
    *,
    last_value(CASE WHEN $gives THEN $column END IGNORE NULLS) OVER so_far AS $last_value,
    last_value(CASE WHEN $gives THEN $column IS NULL END IGNORE NULLS) OVER so_far AS $was_emptied
FROM $rows AS partial_row
WINDOW so_far AS (PARTITION BY $key ORDER BY $order NULLS FIRST ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)
