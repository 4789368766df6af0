SELECT path, kind AS reason, count(*) AS row_count, min(line) AS first_line
FROM (SELECT path, line, regexp_replace(reason, $quoted, $blanked) AS kind FROM $rejects AS reject) AS rejected
GROUP BY path, kind
ORDER BY row_count DESC, path, kind
