-- Each column of each foreign key, with the one that it refers to. A partition's key counts for its table.
SELECT
    format('%I.%I', space.nspname, class.relname),
    CAST(foreign_key.oid AS bigint),
    format('%I.%I', target_space.nspname, target.relname),
    CAST(own.attname AS text),
    CAST(theirs.attname AS text)
FROM pg_constraint AS foreign_key
CROSS JOIN unnest(foreign_key.conkey, foreign_key.confkey) AS part (own, theirs)
JOIN pg_attribute AS own ON own.attrelid = foreign_key.conrelid AND own.attnum = part.own
JOIN pg_attribute AS theirs ON theirs.attrelid = foreign_key.confrelid AND theirs.attnum = part.theirs
JOIN pg_class AS class ON class.oid = coalesce(pg_partition_root(foreign_key.conrelid), foreign_key.conrelid)
JOIN pg_namespace AS space ON space.oid = class.relnamespace
JOIN pg_class AS target ON target.oid = foreign_key.confrelid
JOIN pg_namespace AS target_space ON target_space.oid = target.relnamespace
WHERE foreign_key.contype = 'f'
ORDER BY 1, own.attnum
