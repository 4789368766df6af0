-- The rows of one grain and version make one group, whichever files they came in. With no version, or
-- once its file no longer has it, a row belongs only with those of its own delivery.
WITH batched AS (
    SELECT *, CASE WHEN $version IS NULL OR _is_gone THEN datafeed_key ELSE 0 END AS $batch
    FROM $rows AS fact
),

parts AS (
    SELECT $grain AS $part, $version AS version, $batch AS batch, $signature AS signature,
        bool_or(_former_state IS NOT DISTINCT FROM 'rejected') AS is_rejected
    FROM batched
    GROUP BY $grain, $version, $batch, $signature
),

wholes AS (
    SELECT $part, version, batch, md5(string_agg(signature, '' ORDER BY signature)) AS signature,
        bool_or(is_rejected) AS is_broken
    FROM parts
    GROUP BY $part, version, batch
)

SELECT fact.*, whole.signature AS $whole_list, whole.is_broken AS $is_broken
FROM batched AS fact
JOIN wholes AS whole
    ON all_of(whole.$part = fact.$grain) AND whole.batch = fact.$batch AND whole.version IS NOT DISTINCT FROM fact.$version
