-- The repeats that do not stand where they are taken to: on their first line, in the first part of a whole edition.
WITH moved AS (
    SELECT
        line.datafeed_key, line._line, line.first_key, line.first_line,
        line._line - row_number() OVER (
            PARTITION BY line.datafeed_key, line.first_key, line._line - line.first_line ORDER BY line._line
        ) AS run
    FROM (
        SELECT datafeed_key, _line, first_key, first_line FROM $repeats
        UNION ALL
        SELECT datafeed_key, _line, first_key, first_line FROM $steady AS line
    ) AS line
    JOIN $parts AS part ON part.datafeed_key = line.datafeed_key
    WHERE part.is_partial OR line.datafeed_key <> part.edition OR ($has_lines AND line._line <> line.first_line)
)

SELECT $table AS table_name, datafeed_key, min(_line) AS _line, first_key, min(first_line) AS first_line, count(*) AS length
FROM moved
GROUP BY datafeed_key, first_key, _line - first_line, run
