-- Of a member's records with the same time, the highest version stands, and then the later delivery. Ties
-- are rare, so only they are sorted. A member that is created and deleted at one time keeps its values.
WITH tied AS (
    SELECT $key, _at FROM $records AS record GROUP BY $key, _at HAVING count(*) > 1
),

ranked AS (
    SELECT
        record.*,
        row_number() OVER (
            PARTITION BY record.$key, record._at
            ORDER BY _effective_at DESC, $stage DESC NULLS LAST, datafeed_key DESC, _line DESC
        ) AS _recency
    FROM $records AS record
    JOIN tied ON all_of(tied.$key = record.$key) AND tied._at = record._at
),

creations AS (
    SELECT *, row_number() OVER (PARTITION BY $key, _at ORDER BY _recency) AS _turn
    FROM ranked
    WHERE NOT _is_deleted AND NOT EXISTS (
        SELECT 1 FROM $records AS earlier
        WHERE all_of(earlier.$key = ranked.$key) AND earlier._at < ranked._at AND NOT earlier._is_deleted
    )
)

SELECT
    winner.$own,
    CASE WHEN creation._at IS NULL THEN winner.$value ELSE creation.$value END AS $value
FROM ranked AS winner
LEFT JOIN creations AS creation
    ON all_of(creation.$key = winner.$key) AND creation._at = winner._at AND creation._turn = 1
WHERE winner._recency = 1
