SELECT _missing_key AS natural_key, count(*) AS row_count
FROM $rows AS naming
GROUP BY _missing_key
ORDER BY row_count DESC, natural_key
