SELECT
    count(*) FILTER (WHERE is_current) AS members,
    count(*) AS versions,
    count(*) FILTER (WHERE is_inferred) AS inferred,
    count(*) FILTER (WHERE is_current AND is_deleted) AS deleted
FROM $dimension
WHERE $key > 0 AND valid_from < valid_to
