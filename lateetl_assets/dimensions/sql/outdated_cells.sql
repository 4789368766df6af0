-- Where records state no time, a value that comes after a higher version gave its column is stale.
WITH ranked AS (
    SELECT *, dense_rank() OVER (PARTITION BY $key ORDER BY $version NULLS FIRST) AS _rank FROM $records AS record
)

SELECT
    $other,
    arg_max_null($version, _rank) OVER so_far AS $version,
    NOT $gives OR coalesce(_rank < max(CASE WHEN $outdates THEN _rank END) OVER so_far, false) AS $lacked
FROM ranked
WINDOW so_far AS (PARTITION BY $key ORDER BY _effective_at, _rank)
