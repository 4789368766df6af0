SELECT special.wanted AS subject
FROM (VALUES (-1), (-2)) AS special (wanted)
WHERE special.wanted NOT IN (SELECT $key FROM $table WHERE $key < 0 AND $is_blank)
