-- The lists that are empty or lack a member. A member that has arrived has a version for every time.
SELECT
    list.signature,
    bool_or(entry.signature IS NULL) AS is_empty,
    min($spelled) AS first_missing
FROM (SELECT DISTINCT $whole_list AS signature FROM $rows AS fact) AS list
LEFT JOIN $lists AS entry ON entry.signature = list.signature
LEFT JOIN $dimension AS member ON member.is_current AND all_of(member.$member_key = entry.$compared_key)
WHERE member.is_inferred IS DISTINCT FROM false
GROUP BY list.signature
