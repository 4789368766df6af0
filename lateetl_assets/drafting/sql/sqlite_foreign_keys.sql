-- Each column of each foreign key, with the one that it refers to. With none named, that is the primary key's.
SELECT
    '"' || replace(lower(class.name), '"', '""') || '"', part.id,
    '"' || replace(lower(part."table"), '"', '""') || '"', part."from", theirs.name
FROM pragma_table_list AS class, pragma_foreign_key_list(class.name) AS part, pragma_table_info(part."table") AS theirs
WHERE class.type = 'table' AND coalesce(lower(theirs.name) = lower(part."to"), theirs.pk = part.seq + 1)
ORDER BY 1, part.id DESC
