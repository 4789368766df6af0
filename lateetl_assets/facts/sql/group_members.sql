-- Each entry with the version of its member that held at the case's time. An empty list holds a special member.
SELECT
    fact._list_id, entry.$key, entry.role, entry.rank, entry.weight,
    CASE
        WHEN entry.signature IS NULL THEN fact._special_key
        WHEN member.is_inferred AND NOT fact._infers THEN -1
        ELSE coalesce(member.$dimension_key, -1)
    END AS member_key
FROM $cases AS fact
LEFT JOIN $lists AS entry ON entry.signature = fact.signature
LEFT JOIN $dimension AS member ON all_of(member.$member_key = entry.$compared_key) AND $holds
