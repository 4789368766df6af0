-- A stored row and a new one are twins if they say the same, and no third row does.
WITH sides AS (
    SELECT false AS is_new, datafeed_key, _line, $is_odd AS is_odd, $deleted AS is_deletion, $compared AS $name
    FROM $present AS line
    UNION ALL
    SELECT true, datafeed_key, _line, $is_odd, $deleted, $compared FROM $arrivals AS line
    UNION ALL
    SELECT false, datafeed_key, _line, true, $deleted, $compared FROM $endings AS line
)

SELECT
    $slot,
    max(CASE WHEN is_new THEN line.datafeed_key END) AS datafeed_key,
    max(CASE WHEN is_new THEN _line END) AS _line,
    max(CASE WHEN NOT is_new THEN line.datafeed_key END) AS first_key,
    max(CASE WHEN NOT is_new THEN _line END) AS first_line,
    bool_or(is_deletion) AS is_deletion,
    count(*) = 2 AND count(CASE WHEN is_new THEN 1 END) = 1 AND NOT bool_or(is_odd) AS are_twins
FROM sides AS line
JOIN $series AS own ON own.datafeed_key = line.datafeed_key
GROUP BY own.series, $name
