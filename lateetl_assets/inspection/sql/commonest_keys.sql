SELECT natural_key, count(*) AS row_count
FROM (SELECT coalesce($spelled, '(empty)') AS natural_key FROM $rows AS naming) AS named
GROUP BY natural_key
ORDER BY row_count DESC, natural_key
