SELECT
    $table AS table_name,
    datafeed_key,
    _line,
    $audit_key AS audit_key,
    CASE WHEN _is_filtered THEN 'discarded' ELSE 'rejected' END AS state,
    coalesce(_rejection, 'the filter leaves it out') AS reason,
    _raw AS raw
FROM $bad AS bad
