-- Of a member's records with the same time, the later delivery stands. Ties are rare, so only they are sorted.
WITH tied AS (
    SELECT $key, _at FROM $records AS record GROUP BY $key, _at HAVING count(*) > 1
),

ranked AS (
    SELECT
        record.*,
        row_number() OVER (
            PARTITION BY record.$key, record._at
            ORDER BY _effective_at DESC, datafeed_key DESC, _line DESC
        ) AS _recency
    FROM $records AS record
    JOIN tied ON all_of(tied.$key = record.$key) AND tied._at = record._at
)

SELECT $column FROM ranked WHERE _recency = 1
