SELECT min($key)
FROM (SELECT $key FROM $records UNION SELECT $key FROM $dimension) AS spelling
GROUP BY $folded
HAVING count(*) > 1
LIMIT 1
