-- Pairs the rows that a path had with those that it has now. Equal rows pair off one by one.
WITH sides AS (
    SELECT lineage.successor_key, false AS is_new, had.datafeed_key, had._line, had.$compared AS $value, had.$unit AS $part
    FROM $had AS had
    JOIN $lineage AS lineage ON lineage.datafeed_key = had.datafeed_key
    WHERE NOT EXISTS (SELECT 1 FROM $gone AS gone WHERE gone.datafeed_key = had.datafeed_key AND gone._line = had._line)

    UNION ALL

    SELECT datafeed_key, true, datafeed_key, _line, $compared, $unit
    FROM $has AS has
),

paired AS (
    SELECT
        successor_key, is_new, datafeed_key, _line, $part,
        row_number() OVER (PARTITION BY successor_key, $value, is_new ORDER BY datafeed_key, _line)
            <= count(*) OVER (PARTITION BY successor_key, $value) - count(*) OVER (PARTITION BY successor_key, $value, is_new)
            AS is_paired
    FROM sides
)

SELECT
    successor_key, is_new, datafeed_key, _line, is_paired,
    bool_and(is_paired) OVER (PARTITION BY successor_key, $part) AS is_repeat
FROM paired
