-- A record for each old version, and a deletion where one ends and no other begins. An end on the last
-- day or second before the next start leaves no gap, and one in 2099 or later stands for "not yet".
WITH records AS (
    SELECT datafeed_key, _line, $key, $value AS $name, _at, _is_deleted, _flags
    FROM $versions
    WHERE _stands

    UNION ALL

    SELECT
        datafeed_key, -_line, $key, NULL AS $name,
        greatest(_old_to, _at + INTERVAL 1 SECOND), true, 0
    FROM $versions
    WHERE _stands AND NOT _is_deleted AND _old_to < TIMESTAMP '2099-01-01' AND (
        _next_at IS NULL
        OR _next_at > _old_to + INTERVAL 1 SECOND * CASE WHEN _is_daily THEN 25 * 3600 ELSE 1 END
    )
)

SELECT
    datafeed_key, _line, $key, $name, _at AS _effective_at, NULL AS _ends_at, _is_deleted,
    $state AS _state, NULL AS _replaced_by, $now AS _received_at, $audit_key + _flags AS audit_key
FROM records
