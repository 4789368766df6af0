SELECT $key AS subject
FROM $table
GROUP BY $key
HAVING count(*) > 1 OR $key IS NULL
