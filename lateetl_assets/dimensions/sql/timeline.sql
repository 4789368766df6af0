-- The records that count: one for each member and time. Of two with the same time, the later delivery stands.
WITH contenders AS (
    SELECT
        $compared_key AS $key,
        $folded AS $spelled,
        $attribute,
        $time AS _at,
        _ends_at,
        _is_deleted,
        $flags AS _flags,
        datafeed_key,
        row_number() OVER (
            PARTITION BY $compared_key, $time
            ORDER BY _effective_at DESC, datafeed_key DESC, _line DESC
        ) AS _recency
    FROM $records AS record
    WHERE _state = 'kept' AND _replaced_by IS NULL
)

SELECT $key, $spelled, $attribute, _at, _ends_at, _is_deleted, _flags, datafeed_key
FROM contenders
WHERE _recency = 1
