-- A fact is repeated for each member that its group lacks, whatever roles that member has in it.
SELECT fact.*, lacked._entry
FROM $rows AS fact
JOIN (SELECT DISTINCT signature, $spelled AS _entry FROM $entries AS entry) AS lacked
    ON lacked.signature = fact.$list
