SELECT datafeed_key, _line
FROM (SELECT * FROM $before AS absence UNION ALL SELECT * FROM $after AS absence) AS absence
GROUP BY datafeed_key, _line, is_withdrawn
HAVING count(*) = 1
