-- Only differences are stored. A deletion by absence stands on no line of the file.
SELECT
    $datafeed_key AS datafeed_key,
    coalesce(_line, 0) AS _line,
    $key,
    $value,
    $taken_at AS _snapshot_at,
    $taken_at AS _effective_at,
    NULL AS _ends_at,
    coalesce(_is_deleted, true) AS _is_deleted,
    CASE WHEN _is_excused THEN 'excused' ELSE $state END AS _state,
    NULL AS _replaced_by,
    $now AS _received_at,
    coalesce(audit_key, $first_key) AS audit_key
FROM $compared
