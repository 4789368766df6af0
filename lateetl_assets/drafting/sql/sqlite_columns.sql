-- Each column of each table, and its place in the primary key.
SELECT
    '"' || replace(lower(class.name), '"', '""') || '"', class.name, attribute.name, lower(attribute.type),
    attribute."notnull", attribute.pk
FROM pragma_table_list AS class, pragma_table_xinfo(class.name) AS attribute
WHERE class.type = 'table' AND class.name NOT LIKE 'sqlite!_%' ESCAPE '!'
ORDER BY 1, attribute.cid
