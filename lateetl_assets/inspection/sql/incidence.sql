SELECT count(*) FILTER (WHERE $kind), count(*) FILTER (WHERE $kind AND $is_last)
FROM $rows AS visible
WHERE $is_affected
