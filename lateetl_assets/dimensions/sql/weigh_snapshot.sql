SELECT
    count(_line) AS listed,
    count(*) FILTER (WHERE NOT _was_deleted) AS living,
    count(*) FILTER (WHERE _is_change AND _line IS NULL) AS deleted
FROM $compared
