SELECT
    member.$part, entry.$key AS _key, entry.role AS _role, entry.rank AS _rank, entry.weight AS _weight,
    member.is_inferred AS _is_inferred
FROM $bridge AS entry
LEFT JOIN $dimension AS member ON member.$key = entry.$key
WHERE entry.$group_key = $group
