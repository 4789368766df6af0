SELECT $group_key AS subject
FROM $bridge
GROUP BY $group_key
HAVING sum(weight) <> 1 OR count(weight) < count(*) OR min(weight) < 0
