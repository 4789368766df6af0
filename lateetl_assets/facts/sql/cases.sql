-- One row for each stored list of a case. Only a group that is gathered from several rows has more than one.
SELECT _list_id, signature, $name, min(datafeed_key) AS datafeed_key
FROM (SELECT $list_id AS _list_id, $signature AS signature, $value AS $name, datafeed_key FROM $rows) AS fact
GROUP BY _list_id, signature, $name
