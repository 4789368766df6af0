-- A row that reads differently gets this execution's audit key.
WITH filled AS (
    SELECT
        stored.$kept,
        $value AS $wanted,
        CASE
            WHEN found._rejection IS NOT NULL THEN 'rejected'
            WHEN found._is_filtered THEN 'filtered'
            ELSE CAST(stored._state AS VARCHAR)
        END AS _state,
        stored.audit_key,
        CASE WHEN found._is_from_file THEN stored.$kept_flags ELSE stored.$stored_flags END
            | coalesce(found._flags, 0) AS _flags,
        coalesce(found._rejection IS NOT NULL OR found._is_filtered, false)
            OR any_of($value IS DISTINCT FROM stored.$wanted) AS _differs
    FROM $stored AS stored
    LEFT JOIN $readings AS found ON found.datafeed_key = stored.datafeed_key AND found._line = stored._line
)

SELECT
    $kept, $wanted, _state,
    CASE WHEN _differs OR _flags <> $stored_flags THEN $first_key + _flags ELSE audit_key END AS audit_key
FROM filled
