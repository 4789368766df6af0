SELECT
    count(*) FILTER (WHERE _is_new) AS new_versions,
    bool_or(valid_from = valid_to) AS has_retired_versions,
    max(_records) AS longest_history
FROM $changes
