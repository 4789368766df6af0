-- Pairs the rows that a path had with those that it has now. Equal rows pair off one by one.
WITH sides AS (
    SELECT lineage.successor_key, false AS is_new, had.*
    FROM $had AS had
    JOIN $lineage AS lineage ON lineage.datafeed_key = had.datafeed_key
    WHERE NOT EXISTS (SELECT 1 FROM $gone AS gone WHERE gone.datafeed_key = had.datafeed_key AND gone._line = had._line)

    UNION ALL

    SELECT has.datafeed_key, true, has.*
    FROM $has AS has
),

paired AS (
    SELECT
        successor_key, is_new, is_good, is_alone, datafeed_key, _line, $part,
        row_number() OVER (PARTITION BY successor_key, raw, $value, is_new ORDER BY datafeed_key, _line)
            <= count(*) OVER (PARTITION BY successor_key, raw, $value)
            - count(*) OVER (PARTITION BY successor_key, raw, $value, is_new) AS is_paired
    FROM sides
)

SELECT
    successor_key, is_new, is_good, datafeed_key, _line, is_paired,
    -- The values of one wide row stay together even where there are no sets.
    bool_and(is_paired) OVER (
        PARTITION BY
            successor_key,
            $part,
            CASE WHEN is_alone THEN datafeed_key END,
            CASE WHEN is_alone THEN _line END
    ) AS is_repeat
FROM paired
