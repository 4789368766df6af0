-- Of the distinct values in each delivery but the last: how many there are, and how many the next has too.
WITH sent AS (SELECT DISTINCT _turn, $column FROM $rows)

SELECT count(*), count(later._turn)
FROM sent AS earlier
LEFT JOIN sent AS later
    ON later._turn = earlier._turn + 1 AND all_of(later.$column IS NOT DISTINCT FROM earlier.$column)
WHERE earlier._turn < (SELECT max(_turn) FROM sent)
