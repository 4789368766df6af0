-- The versions of an adopted table, without its own Unknown and Not Applicable rows.
WITH typed AS (
    SELECT
        datafeed_key, _line, $column, $flags AS _flags, _old_from, _old_to,
        $start AS _at,
        $local_end = date_trunc('day', $local_end) AS _is_daily,
        coalesce($deleted, _old_deleted, false) AS _is_deleted,
        CASE WHEN regexp_matches(_old_key, '^-?[0-9]+\z') THEN TRY_CAST(_old_key AS BIGINT) END AS _key
    FROM $staged AS staged
),

versions AS (
    SELECT
        *,
        lead(_at) OVER (PARTITION BY $key ORDER BY _at, _old_to NULLS LAST, _line) AS _next_at,
        min(_at) OVER (PARTITION BY $key) AS _first_at,
        _key > 0 AND count(*) OVER (PARTITION BY _key) > 1 AS _is_key_shared
    FROM typed
    WHERE NOT coalesce(_key IN (-1, -2) OR (_key <= 0 AND any_of($key IS NULL)), false)
)

SELECT
    *,
    -- Of two versions that start together, the one that ends later stands.
    _next_at IS DISTINCT FROM _at AS _stands
FROM versions
