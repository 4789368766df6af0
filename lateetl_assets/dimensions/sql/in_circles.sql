SELECT member.*
FROM $dimension AS member
JOIN $bridge AS path ON path.$key = member.$link_key AND path.ancestor_key = member.$key
WHERE member.is_current AND path.depth > 0
