-- What the stored records say of each member just before this snapshot.
WITH earlier AS (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY $compared_key ORDER BY _effective_at DESC, datafeed_key DESC, _line DESC
        ) AS _recency
    FROM $records
    WHERE _state <> 'excused'
        AND (_effective_at < $taken_at OR (_effective_at = $taken_at AND datafeed_key < $datafeed_key))
)

SELECT $key, $value, _is_deleted, audit_key
FROM earlier
WHERE _recency = 1
