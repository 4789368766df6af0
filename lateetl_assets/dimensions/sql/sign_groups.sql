-- Lists with the same members, roles, ranks and weights are one group. A role goes in as its digest,
-- so that no text can pass for a separator.
SELECT
    _list_id,
    md5(string_agg(concat(member_key, ':', md5(role), ':', rank, ':', share), ',' ORDER BY place)) AS signature
FROM $entries
GROUP BY _list_id
