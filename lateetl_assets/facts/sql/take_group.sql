SELECT fact.*, found.group_key AS $group_key
FROM $rows AS fact
LEFT JOIN (
    SELECT own.$name, keyed.group_key FROM $cases AS own JOIN $groups AS keyed ON keyed._list_id = own._list_id
) AS found ON all_of(found.$name = fact.$value)
