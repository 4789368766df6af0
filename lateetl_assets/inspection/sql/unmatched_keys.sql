WITH single AS (
    SELECT $target_key AS found FROM $target AS target GROUP BY $target_key HAVING count(*) = 1
)

SELECT suspect.$key AS subject
FROM $rows AS suspect
LEFT JOIN single ON single.found = suspect.$key
WHERE single.found IS NULL
