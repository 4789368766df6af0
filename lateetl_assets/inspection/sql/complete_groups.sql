-- A group may be gathered from all the rows of a grain, so the grain is judged whole.
SELECT min(fact.$spelled) AS subject
FROM $rows AS fact
JOIN $lists AS entry ON entry.signature = fact.$signature
LEFT JOIN $arrived AS member ON all_of(member.$member_key = entry.$entry_key)
GROUP BY fact.$grain
HAVING count(member.$dimension_key) = count(*)
