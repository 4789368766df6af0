-- A line stands or falls whole, however many values it has. Only a row that is set aside keeps its raw values.
SELECT staged.* REPLACE (
    CAST(staged._flags | CASE WHEN failed._line IS NULL THEN 0 ELSE $flag END AS INTEGER) AS _flags,
    coalesce(staged._rejection, failed.reason) AS _rejection,
    CASE WHEN coalesce(staged._rejection, failed.reason) IS NOT NULL OR staged._is_filtered THEN staged._raw END AS _raw
)
FROM $rows AS staged
LEFT JOIN (
    SELECT datafeed_key, _line, min(reason) AS reason FROM read_parquet($failures) GROUP BY datafeed_key, _line
) AS failed ON failed.datafeed_key = staged.datafeed_key AND failed._line = staged._line
