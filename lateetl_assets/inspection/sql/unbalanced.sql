-- Rows that a path already had are counted on the receipt, and are not stored again.
WITH entries AS (
    SELECT datafeed_key, received, repeated AS accounted FROM $receipts AS receipt

    UNION ALL

    SELECT datafeed_key, 0, count(*) FROM $held AS held GROUP BY datafeed_key
),

balances AS (
    SELECT datafeed_key, sum(received) AS received, sum(accounted) AS accounted
    FROM entries
    GROUP BY datafeed_key
)

SELECT
    coalesce(delivery.path, 'an unknown delivery')
        || ', with ' || CAST(balance.received AS VARCHAR) || ' received and '
        || CAST(balance.accounted AS VARCHAR) || ' found' AS subject
FROM balances AS balance
LEFT JOIN $datafeed AS delivery ON delivery.datafeed_key = balance.datafeed_key
WHERE balance.received <> balance.accounted
