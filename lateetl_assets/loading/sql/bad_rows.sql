-- Rows that were set aside, with the values that could be read if the row holds a place among the facts.
SELECT bad.datafeed_key, bad._line, bad.raw AS _raw, bad.state <> 'rejected' AS _is_filtered, place.$given
FROM $set_aside AS bad
LEFT JOIN $places AS place ON place.datafeed_key = bad.datafeed_key AND place._line = bad._line
