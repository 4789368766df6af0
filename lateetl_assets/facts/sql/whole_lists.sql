-- A list that is gathered from several rows has the entries of each.
SELECT part.whole_list AS signature, entry.$key, entry.role, entry.rank, entry.weight
FROM (SELECT DISTINCT $whole_list AS whole_list, $signature AS signature FROM $rows) AS part
JOIN $lists AS entry ON entry.signature = part.signature
