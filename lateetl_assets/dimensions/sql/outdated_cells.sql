-- Where records state no time, a value that comes after a higher version gave its column is stale.
-- The last record of each time shows the highest version so far, which leaves their order as it is.
WITH ranked AS (
    SELECT *, dense_rank() OVER (PARTITION BY $key ORDER BY $version NULLS FIRST) AS _rank FROM $records AS record
)

SELECT
    $other,
    CASE
        WHEN lead(_effective_at) OVER so_far = _effective_at THEN $version
        ELSE arg_max_null($version, _rank) OVER so_far
    END AS $version,
    NOT $gives OR coalesce(_rank < max(CASE WHEN $outdates THEN _rank END) OVER so_far, false) AS $lacked
FROM ranked
WINDOW so_far AS (PARTITION BY $key ORDER BY $order NULLS FIRST)
