WITH counts AS (
    SELECT datafeed_key, weight AS received, 0 AS repeated, CASE WHEN kind = 'good' THEN 1 ELSE 0 END AS good, 0 AS lost
    FROM $has AS line
    UNION ALL
    SELECT datafeed_key, 0, weight, 0, 0 FROM $repeats AS line
    UNION ALL
    SELECT datafeed_key, 1, 1, 1, 0 FROM $steady AS line
    UNION ALL
    SELECT noted_key, 0, 0, 0, CASE WHEN is_lost THEN 1 ELSE 0 END FROM $absences AS line
)

SELECT datafeed_key, sum(received), sum(repeated), sum(good), sum(lost) FROM counts GROUP BY datafeed_key
