SELECT row_number() OVER () AS _list_id, $name
FROM (SELECT DISTINCT $value AS $name FROM $rows AS fact) AS fact
