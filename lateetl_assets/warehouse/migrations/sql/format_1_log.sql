WITH lines AS (
    SELECT
        own.series, line.datafeed_key, line._line,
        row_number() OVER (PARTITION BY own.series ORDER BY line.datafeed_key, line._line) AS place
    FROM (
        SELECT datafeed_key, _line FROM $rows AS fact UNION ALL SELECT datafeed_key, _line FROM $set_aside AS bad
    ) AS line
    JOIN $series AS own ON own.datafeed_key = line.datafeed_key
    WHERE own.series IN (SELECT series FROM $leaving AS edition)
)

SELECT $table AS table_name, lines.datafeed_key, lines._line, edition.successor_key, false AS is_gone
FROM lines
JOIN $leaving AS edition ON edition.series = lines.series AND lines.place > edition.low AND lines.place <= edition.high
