-- A new record that states no time is no older than one before it that took the time of its load.
-- Dates in paths overrule that order, but a date with no time stands for its whole day.
MERGE INTO $records AS target
USING (
    WITH undated AS (
        SELECT record.$key AS $part, record.datafeed_key, record._line, record._effective_at, record.audit_key,
            record._effective_at >= record._received_at AS is_of_its_load, delivery.dated
        FROM $records AS record
        JOIN $deliveries AS delivery ON delivery.datafeed_key = record.datafeed_key
        WHERE record.$stated IS NULL
    ),

    loads AS (
        SELECT DISTINCT $part, datafeed_key, _effective_at, dated FROM undated WHERE is_of_its_load
    )

    SELECT fresh.datafeed_key, fresh._line, max(earlier._effective_at) AS _effective_at
    FROM undated AS fresh
    JOIN loads AS earlier
        ON all_of(earlier.$part = fresh.$part)
        AND earlier.datafeed_key < fresh.datafeed_key
        AND earlier._effective_at > fresh._effective_at
        AND (
            fresh.dated IS NULL
            OR earlier.dated <= fresh.dated
            OR (
                earlier.dated IS NULL
                AND fresh.dated = date_trunc('day', fresh.dated)
                AND earlier._effective_at < fresh._effective_at + INTERVAL 1 DAY
            )
        )
    WHERE fresh.audit_key >= $first_key
    GROUP BY fresh.datafeed_key, fresh._line
) AS held
ON target.datafeed_key = held.datafeed_key AND target._line = held._line
WHEN MATCHED THEN UPDATE SET _effective_at = held._effective_at
