SELECT fact.*, found.group_key AS $group_key
FROM $rows AS fact
LEFT JOIN $groups AS found ON found._list_id = fact.$list_id
