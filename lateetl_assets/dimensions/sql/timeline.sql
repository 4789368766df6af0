-- The records that count, each under its member and its time. A deletion supplies no values.
SELECT
    $compared_key AS $key,
    $folded AS $spelled,
    CASE WHEN NOT _is_deleted THEN $attribute END AS $attribute,
    $version AS $stage,
    $time AS _at,
    _ends_at,
    _is_deleted,
    NOT _is_deleted AS _has_values,
    $flags AS _flags,
    _effective_at,
    datafeed_key,
    _line
FROM $records AS record
WHERE _state = 'kept' AND _replaced_by IS NULL
