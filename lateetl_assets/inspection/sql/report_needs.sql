-- A row that points to its member may no longer hold the natural key itself.
SELECT coalesce(naming.$part, member.$member_key) AS $part, naming._received_at, naming._is_standing
FROM (
    SELECT $link_key, $key AS $part, min(_received_at) AS _received_at, bool_or(_is_standing) AS _is_standing
    FROM $rows AS fact
    GROUP BY $link_key, $key
) AS naming
LEFT JOIN $dimension AS member ON member.$dimension_key = naming.$link_key
