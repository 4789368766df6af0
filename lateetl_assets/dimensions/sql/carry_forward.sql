-- For each column, the last value that a row up to this one gave. With it goes a note of the last row that gave
-- anything: twice its indicators, and 1 if what it gave was empty.
SELECT
    *,
    last_value(CASE WHEN $gives THEN $column END IGNORE NULLS) OVER so_far AS $last_value,
    last_value(CASE WHEN $gives THEN 2 * _flags + CASE WHEN $column IS NULL THEN 1 ELSE 0 END END IGNORE NULLS)
        OVER so_far AS $note
FROM $rows AS partial_row
WINDOW so_far AS (PARTITION BY $key ORDER BY $order NULLS FIRST ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)
