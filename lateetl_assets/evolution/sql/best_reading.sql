-- A file knows better than stored values do.
WITH readings AS (
    SELECT * FROM $readings AS reading
)

SELECT * FROM readings
WHERE _is_from_file OR NOT EXISTS (
    SELECT 1 FROM readings AS better
    WHERE better._is_from_file AND better.datafeed_key = readings.datafeed_key AND better._line = readings._line
)
