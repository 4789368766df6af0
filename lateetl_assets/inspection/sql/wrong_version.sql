-- A natural key is NULL on a row that leaves it to its member.
SELECT member.$member AS subject
FROM $rows AS fact
JOIN $dimension AS member ON member.$dimension_key = fact.$link_key
WHERE member.$dimension_key > 0 AND (
    any_of(fact.$key <> member.$member_key)
    OR (member.$is_seen AND NOT (fact.$time >= member.valid_from AND fact.$time < member.valid_to))
)
