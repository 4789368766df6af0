-- A day that the source does not list has the columns' defaults. The special members join by their keys.
WITH listed AS (
    SELECT CASE WHEN calendar_key < 0 THEN calendar_key ELSE $own_key END AS _date_key, $attribute
    FROM $own_days AS member
    WHERE is_current AND NOT is_deleted AND NOT is_inferred
)

SELECT days.$ours, CASE WHEN listed._date_key IS NULL THEN $default ELSE listed.$attribute END AS $attribute
FROM $days AS days
LEFT JOIN listed ON listed._date_key = days.date_key
