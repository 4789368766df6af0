-- The rows of one grain and version make one group, whichever files they came in. With no version, or
-- once its file no longer has it, a row belongs only with those of its own delivery.
WITH batched AS (
    SELECT *, CASE WHEN all_of($version IS NULL) OR _is_absent THEN datafeed_key ELSE 0 END AS $batch
    FROM $rows AS fact
),

parts AS (
    SELECT $grain AS $part, $version AS $stage, $batch AS batch, $signature AS signature,
        bool_or(_former_state IS NOT DISTINCT FROM 'rejected') AS is_rejected
    FROM batched
    WHERE _former_state IS DISTINCT FROM 'filtered'
    GROUP BY $grain, $version, $batch, $signature
),

wholes AS (
    SELECT $part, $stage, batch, md5(string_agg(signature, '' ORDER BY signature)) AS signature,
        bool_or(is_rejected) AS is_broken
    FROM parts
    GROUP BY $part, $stage, batch
)

-- A row that the filter leaves out is no part of the group.
SELECT
    fact.*,
    CASE WHEN fact._former_state = 'filtered' THEN '-' || fact.$signature ELSE whole.signature END AS $whole_list,
    coalesce(whole.is_broken, false) AS $is_broken,
    whole.signature IS NOT NULL AS $has_members
FROM batched AS fact
LEFT JOIN wholes AS whole
    ON all_of(whole.$part = fact.$grain)
    AND whole.batch = fact.$batch
    AND all_of(whole.$stage IS NOT DISTINCT FROM fact.$version)
