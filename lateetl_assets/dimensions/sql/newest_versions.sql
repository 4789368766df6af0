-- Where records state no time, one that comes after a higher version of its member is stale.
WITH ranked AS (
    SELECT *, dense_rank() OVER (PARTITION BY $key ORDER BY $stage NULLS FIRST) AS _rank FROM $records AS record
),

compared AS (
    SELECT *, max(_rank) OVER (PARTITION BY $key ORDER BY _at) AS _highest FROM ranked
)

SELECT $column FROM compared WHERE _rank = _highest
