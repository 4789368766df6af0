-- A row that was set aside has the values that could be read, if it holds a place among the others.
SELECT
    datafeed_key, _line, $given, $flags AS _flags,
    CAST(NULL AS VARCHAR) AS _rejection, CAST(NULL AS VARCHAR) AS _raw, false AS _is_filtered
FROM $good AS good

UNION ALL

SELECT
    bad.datafeed_key, bad._line, place.$given, coalesce(place.$flags, 0),
    CASE WHEN bad.state = 'rejected' THEN bad.reason END, bad.raw, bad.state <> 'rejected'
FROM $set_aside AS bad
LEFT JOIN $places AS place ON place.datafeed_key = bad.datafeed_key AND place._line = bad._line
