SELECT subject, offences, sum(offences) OVER () AS total
FROM (
    SELECT coalesce(CAST(subject AS VARCHAR), 'NULL') AS subject, count(*) AS offences
    FROM $offences AS offence
    GROUP BY offence.subject
) AS counted
ORDER BY offences DESC, subject
LIMIT $shown
