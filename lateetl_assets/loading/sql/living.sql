-- The members or facts that there were before a snapshot, and how many of them it would delete.
WITH living AS (
    SELECT unit FROM $had AS line
    WHERE kind = 'good' AND NOT is_torn
    GROUP BY unit
    HAVING NOT arg_max(is_deletion, since)
)

SELECT count(*) + (SELECT count(*) FROM $steady AS line WHERE NOT is_deletion), count(going.unit)
FROM living
LEFT JOIN (SELECT DISTINCT unit FROM $absences AS absence WHERE is_gone) AS going ON going.unit = living.unit
