SELECT
    successor_key,
    count(*) FILTER (WHERE is_new AND is_repeat) AS repeated,
    count(*) FILTER (WHERE is_good AND NOT is_new AND NOT is_paired) AS gone
FROM $matches
GROUP BY successor_key
