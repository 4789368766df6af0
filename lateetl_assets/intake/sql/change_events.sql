-- A line has an envelope, or a schema and the envelope as its payload. A tombstone says nothing new.
WITH parsed AS (
    SELECT
        datafeed_key,
        _line,
        written,
        TRY(json_extract(with_exact_numbers(written), ['$', '$.payload', '$.schema.fields'])) AS parts
    FROM $lines AS line
),

opened AS (
    SELECT
        *,
        from_json(
            coalesce(parts[2], parts[1]),
            '{"op": "VARCHAR", "before": "JSON", "after": "JSON", "source": {"schema": "VARCHAR", "table": "VARCHAR",
            "ts_ms": "BIGINT", "ts_us": "BIGINT", "lsn": "UBIGINT", "file": "VARCHAR", "pos": "UBIGINT", "row": "UINTEGER"}}'
        ) AS event
    FROM parsed
    WHERE CAST(coalesce(parts[2], parts[1]) AS VARCHAR) IS DISTINCT FROM 'null'
),

placed AS (
    SELECT
        *,
        CASE WHEN event.op IN ('r', 'c', 'u', 'd', 't') THEN event.op END AS op,
        CASE WHEN event.op = 'd' THEN event.before WHEN event.op IN ('r', 'c', 'u') THEN event.after END AS cells,
        log_position(event.source, event.op) AS place,
        TRY(make_timestamp(coalesce(event.source.ts_us, event.source.ts_ms * 1000))) AS made_at
    FROM opened
),

judged AS (
    SELECT
        *,
        CASE
            WHEN parts IS NULL THEN 'the row is not JSON'
            WHEN op IS NULL THEN 'the row is not a change event: its `op` is not r, c, u, d or t'
            WHEN op <> 't' AND json_type(cells) IS DISTINCT FROM 'OBJECT' THEN 'the event has no row in `before` or `after`'
            WHEN place IS NULL
                THEN 'the event has no place in the log of PostgreSQL or MySQL. For an incremental snapshot, take a blocking one'
            WHEN made_at IS NULL THEN 'the event has no time in `source.ts_ms`'
        END AS _fault
    FROM placed
)

SELECT
    datafeed_key,
    _line,
    _fault,
    CASE WHEN _fault IS NOT NULL THEN written END AS _text,
    op,
    cells,
    coalesce(CAST(parts[3] -> 1 -> 'fields' AS VARCHAR), '') AS fields,
    concat_ws('.', event.source."schema", event.source."table") AS origin,
    coalesce(op IN ('d', 't'), FALSE) AS _deleted,
    coalesce(op = 't' AND _fault IS NULL, FALSE) AS _truncated,
    place AS _log_position,
    made_at AT TIME ZONE 'UTC' AS _changed_at
FROM judged
