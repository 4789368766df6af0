SELECT
    new_group.$group_key, entry.member_key AS $surrogate_key, entry.role, entry.rank,
    CAST(entry.share AS DECIMAL(10, 0)) * 0.000000001 AS weight
FROM $groups AS new_group
JOIN $entries AS entry ON entry._list_id = new_group._list_id
