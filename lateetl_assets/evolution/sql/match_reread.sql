-- Finds each stored line in the file that is now at its path: at the same line if the bytes are the same,
-- and otherwise by its values, where equal lines pair off one by one.
WITH lines AS (
    SELECT DISTINCT reading.reading_key, reading.is_same, stored.datafeed_key, stored._line, stored.$compared AS $value
    FROM $stored AS stored
    JOIN $readings AS reading ON reading.datafeed_key = stored.datafeed_key
    WHERE NOT EXISTS (
        SELECT 1 FROM $gone AS gone WHERE gone.datafeed_key = stored.datafeed_key AND gone._line = stored._line
    )
),

had AS (
    SELECT
        *,
        is_same AND _line > 0 AS is_in_place,
        row_number() OVER (PARTITION BY reading_key, $value ORDER BY datafeed_key, _line) AS turn
    FROM lines
),

has AS (
    SELECT
        datafeed_key AS _reading_key, _line, $wanted, $compared AS $value,
        row_number() OVER (PARTITION BY datafeed_key, $compared ORDER BY _line) AS _turn
    FROM $read AS line
)

SELECT had.datafeed_key, had._line, has.$wanted
FROM had
JOIN has ON has._reading_key = had.reading_key AND has._line = had._line
WHERE had.is_in_place

UNION ALL

SELECT had.datafeed_key, had._line, has.$wanted
FROM had
JOIN has
    ON has._reading_key = had.reading_key AND has._turn = had.turn
    AND all_of(has.$value IS NOT DISTINCT FROM had.$value)
WHERE NOT had.is_in_place AND had._line <> 0
