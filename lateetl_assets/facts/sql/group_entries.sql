-- Each entry with the version of its member that held at the row's time. An empty list gives one empty entry.
SELECT
    fact._list_id, fact._policy, fact._special_key, fact.datafeed_key,
    entry.$key, entry.role, entry.rank, entry.weight,
    member.$dimension_key AS found_key,
    entry.signature IS NULL AS is_empty,
    entry.signature IS NOT NULL AND member.is_inferred IS DISTINCT FROM false AS is_missing
FROM $cases AS fact
LEFT JOIN $lists AS entry ON entry.signature = fact.signature
LEFT JOIN $dimension AS member ON all_of(member.$member_key = entry.$compared_key) AND $holds
