-- Finds stored lines in what is now at their path, by the values that the old model reads. Equal lines
-- pair off one by one, those that the last edition still had first.
WITH lines AS (
    SELECT DISTINCT file.file_key, stored.datafeed_key, stored._line, stored.$said AS $value, absence.successor_key
    FROM $stored AS stored
    JOIN $files AS file ON file.datafeed_key = stored.datafeed_key
    LEFT JOIN $absences AS absence ON absence.datafeed_key = stored.datafeed_key AND absence._line = stored._line
),

had AS (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY file_key, $value ORDER BY successor_key DESC NULLS FIRST, datafeed_key, _line
        ) AS turn
    FROM lines
),

has AS (
    SELECT
        datafeed_key AS file_key, _line, $said AS $value,
        row_number() OVER (PARTITION BY datafeed_key, $said ORDER BY _line) AS turn
    FROM $before AS line
    WHERE _rejection IS NULL AND NOT _is_filtered
)

SELECT had.datafeed_key, had._line, line.$column
FROM had
JOIN has ON has.file_key = had.file_key AND has.turn = had.turn AND all_of(has.$value IS NOT DISTINCT FROM had.$value)
JOIN $now AS line ON line.datafeed_key = has.file_key AND line._line = has._line
