-- The records that count, each under its member and its time.
SELECT
    $compared_key AS $key,
    $folded AS $spelled,
    $attribute,
    $time AS _at,
    _ends_at,
    _is_deleted,
    $flags AS _flags,
    _effective_at,
    datafeed_key,
    _line
FROM $records AS record
WHERE _state = 'kept' AND _replaced_by IS NULL
