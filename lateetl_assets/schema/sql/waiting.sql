SELECT
    _reference AS reference,
    _missing_key AS missing_key,
    count(*) AS queued_rows,
    sum($measure) AS $total,
    min(_received_at) AS waiting_since
FROM $held AS held
GROUP BY _reference, _missing_key
