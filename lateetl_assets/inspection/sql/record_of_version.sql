SELECT *
FROM $records AS record
WHERE datafeed_key = $datafeed_key AND _state = 'kept' AND _replaced_by IS NULL
    AND $time >= $valid_from AND $time < $valid_to
ORDER BY CASE WHEN $has_versions THEN _effective_at END, _effective_at DESC, _line DESC
LIMIT 1
