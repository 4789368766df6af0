-- How many rows name a member, and how many members they name. Then the same for members that are missing.
WITH named AS (
    SELECT value, count(*) AS times FROM $named AS source WHERE value IS NOT NULL GROUP BY value
),

known AS (
    SELECT DISTINCT value FROM $known AS target
)

SELECT
    coalesce(sum(times), 0),
    count(*),
    coalesce(sum(times) FILTER (known.value IS NULL), 0),
    count(*) FILTER (known.value IS NULL)
FROM named
LEFT JOIN known ON known.value = named.value
