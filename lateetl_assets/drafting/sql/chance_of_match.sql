-- How likely two different rows are to have the same value.
SELECT sum(times * (times - 1.0)) / nullif(sum(times) * (sum(times) - 1.0), 0)
FROM (SELECT count(*) AS times FROM $rows GROUP BY $column)
