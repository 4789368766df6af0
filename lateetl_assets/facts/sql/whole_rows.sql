-- The values of a wide row are duplicates only if all of them are, so each carries a digest of the whole.
SELECT fact.*, whole.digest AS _whole_row
FROM $rows AS fact
JOIN (
    SELECT datafeed_key, _line, md5(string_agg(md5(lower(_name)) || coalesce(md5(_value), ''), ',' ORDER BY lower(_name))) AS digest
    FROM $rows AS part
    GROUP BY datafeed_key, _line
) AS whole ON whole.datafeed_key = fact.datafeed_key AND whole._line = fact._line
