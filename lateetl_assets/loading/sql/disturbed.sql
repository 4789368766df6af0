-- The units that have a row with no twin, or rows whose order matters.
SELECT $unit
FROM $alike
GROUP BY $slot
HAVING NOT bool_and(are_twins)
    OR CASE WHEN $is_set THEN min(datafeed_key) < max(datafeed_key) ELSE count(*) > 1 END
