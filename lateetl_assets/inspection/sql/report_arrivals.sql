-- The first audit key holds a row's indicators as it came, whatever has been mended since.
WITH arrived AS (
    SELECT
        datafeed_key,
        created_audit_key % $stride AS flags,
        CASE WHEN _state = 'queued' OR $was_queued <> 0 THEN 'queued' WHEN _state = 'discarded' THEN 'discarded' END AS fate
    FROM $rows
    WHERE _state NOT IN ('rejected', 'filtered')
    UNION ALL
    SELECT datafeed_key, 0 AS flags, 'rejected' AS fate FROM $rejects AS reject
)

SELECT datafeed_key, flags, fate, count(*) FROM arrived GROUP BY datafeed_key, flags, fate
