SELECT fact.*, entry.$dimension_key AS _member_key
FROM $rows AS fact
JOIN $bridge AS entry ON entry.$group_key = fact.$link_key
