-- One row for each stored list of a case. Only a group that is gathered from several rows has more than one.
WITH cases AS (
    SELECT _list_id, whole_list, $name, min(datafeed_key) AS datafeed_key
    FROM (SELECT $list_id AS _list_id, $whole_list AS whole_list, $value AS $name, datafeed_key FROM $rows) AS fact
    GROUP BY _list_id, whole_list, $name
)

SELECT cases._list_id, part.signature, cases.$name, cases.datafeed_key
FROM cases
JOIN (SELECT DISTINCT $whole_list AS whole_list, $signature AS signature FROM $rows) AS part
    ON part.whole_list = cases.whole_list
