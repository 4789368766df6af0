-- A line takes values from its active header. A header that has been and gone takes its lines with it.
SELECT
    line.*,
    header.$theirs AS $ours,
    header._line IS NULL AND seen.found IS NOT NULL AS _header_has_ended,
    seen.found IS NULL AS $missing,
    CASE WHEN seen.found IS NULL THEN line.$policy END AS $applied
FROM $rows AS line
LEFT JOIN $active_headers AS header ON all_of(header.$grain = line.$key)
LEFT JOIN (SELECT DISTINCT $grain AS $part, true AS found FROM $headers) AS seen ON all_of(seen.$part = line.$key)
