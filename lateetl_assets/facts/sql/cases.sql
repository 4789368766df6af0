SELECT row_number() OVER () AS _list_id, signature, $name, min(datafeed_key) AS datafeed_key
FROM (SELECT $whole_list AS signature, $value AS $name, datafeed_key FROM $rows AS fact) AS fact
GROUP BY signature, $name
