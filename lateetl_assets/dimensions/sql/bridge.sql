SELECT new_group.$group_key, entry.member_key AS $surrogate_key, entry.role, entry.rank, entry.weight
FROM $groups AS new_group
JOIN $entries AS entry ON entry._list_id = new_group._list_id
