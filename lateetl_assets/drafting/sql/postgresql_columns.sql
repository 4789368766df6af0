-- Each column of the tables that may be read, and its place in the primary key. A partition is no table.
SELECT
    format('%I.%I', space.nspname, class.relname),
    CAST(class.relname AS text),
    CAST(attribute.attname AS text),
    coalesce(format_type(domain.typbasetype, domain.typtypmod), format_type(attribute.atttypid, attribute.atttypmod)),
    attribute.attnotnull,
    coalesce(array_position(primary_key.conkey, attribute.attnum), 0)
FROM pg_class AS class
JOIN pg_namespace AS space ON space.oid = class.relnamespace
JOIN pg_attribute AS attribute ON attribute.attrelid = class.oid AND attribute.attnum > 0 AND NOT attribute.attisdropped
LEFT JOIN pg_type AS domain ON domain.oid = attribute.atttypid AND domain.typtype = 'd'
LEFT JOIN pg_constraint AS primary_key ON primary_key.conrelid = class.oid AND primary_key.contype = 'p'
WHERE class.relkind IN ('r', 'p') AND NOT class.relispartition
    AND space.nspname !~ '^(pg_|information_schema$)'
    AND has_schema_privilege(space.oid, 'USAGE') AND has_table_privilege(class.oid, 'SELECT')
ORDER BY 1, attribute.attnum
