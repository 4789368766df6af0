SELECT $compared AS $unit
FROM $rows AS fact
GROUP BY $compared
HAVING $rivals
