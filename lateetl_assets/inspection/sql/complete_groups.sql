-- A group may be gathered from all the rows of a grain, duplicates too, so the grain is judged whole.
SELECT min(fact.$spelled) AS subject
FROM $rows AS fact
JOIN $lists AS entry ON entry.signature = fact.$signature
LEFT JOIN $arrived AS member ON all_of(member.$member_key = entry.$entry_key)
WHERE fact.$missing
GROUP BY fact.$grain
HAVING count(member.$dimension_key) = count(*) AND bool_or(fact._state IN ('active', 'superseded', 'queued'))
