-- A row that points to its member may no longer hold the natural key itself.
SELECT coalesce(naming.$part, member.$member_key) AS $part, naming._received_at
FROM (
    SELECT $link_key, $key AS $part, min(_received_at) AS _received_at FROM $rows AS fact GROUP BY $link_key, $key
) AS naming
LEFT JOIN $dimension AS member ON member.$dimension_key = naming.$link_key
