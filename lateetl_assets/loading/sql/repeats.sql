-- The new lines that were sent before. Equal lines with no slot pair off one by one. The lines of a slot
-- are repeats only while all its old ones are still there, in their order.
WITH earlier AS (
    SELECT
        series, datafeed_key, _line, content, slot, coalesce(slot, content) AS bucket,
        row_number() OVER (
            PARTITION BY series, coalesce(slot, content) ORDER BY $in_set, left_turn DESC, turn, datafeed_key, _line
        ) AS place,
        count(*) OVER (PARTITION BY series, coalesce(slot, content)) AS size
    FROM $had AS line
    WHERE stands
),

later AS (
    SELECT
        part.series, line.datafeed_key, line._line, line.content, line.weight, coalesce(slot, content) AS bucket,
        row_number() OVER (
            PARTITION BY part.series, coalesce(slot, content) ORDER BY $in_set, line.datafeed_key, line._line
        ) AS place,
        count(*) OVER (PARTITION BY part.series, coalesce(slot, content)) AS size
    FROM $has AS line
    JOIN $parts AS part ON part.datafeed_key = line.datafeed_key
),

pairs AS (
    SELECT
        later.datafeed_key, later._line, later.weight, earlier.datafeed_key AS first_key, earlier._line AS first_line,
        earlier.slot IS NULL OR (
            count(*) OVER (PARTITION BY later.series, later.bucket) = earlier.size
            AND (NOT $is_set OR later.size = earlier.size)
        ) AS holds
    FROM later
    JOIN earlier
        ON earlier.series = later.series
        AND earlier.bucket = later.bucket
        AND earlier.place = later.place
        AND earlier.content = later.content
)

SELECT datafeed_key, _line, weight, first_key, first_line FROM pairs WHERE holds
