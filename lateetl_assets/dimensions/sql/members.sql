-- Type 0 keeps the earliest record's value, and type 1 the latest's. A deletion supplies neither,
-- so a member with nothing but deletions is still missing.
SELECT
    $key,
    arg_min_null($original, _at) FILTER (WHERE _has_values) AS $original,
    arg_max_null($latest, _at) FILTER (WHERE _has_values) AS $latest_name,
    arg_max(_is_deleted, _at) AS _is_deleted,
    arg_max(_flags, _at) AS _flags,
    arg_max(datafeed_key, _at) AS datafeed_key,
    count(*) AS _records
FROM $timeline AS timeline
GROUP BY $key
HAVING bool_or(_has_values)
