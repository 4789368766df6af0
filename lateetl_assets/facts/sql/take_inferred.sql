SELECT
    fact.$kept,
    fact.$policy,
    fact.$former_key,
    fact._former_state,
    fact._created_audit_key,
    fact._flags,
    coalesce(fact.$link_key, $member.$dimension_key) AS $link_key
FROM $rows AS fact
LEFT JOIN $dimension AS $member ON $member.is_inferred AND $member.is_current AND $matches
