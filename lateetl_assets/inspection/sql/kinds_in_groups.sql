SELECT entry.$group_key AS found_key, bool_or(member.is_unknown) AS is_unknown, bool_or(member.is_inferred) AS is_inferred
FROM $bridge AS entry
JOIN $members AS member ON member.found_key = entry.$key
GROUP BY entry.$group_key
