-- A reject that its file no longer had counted as mended.
SELECT gone.table_name, gone.datafeed_key, gone._line, gone.successor_key, bad._line IS NOT NULL AS is_gone
FROM lateetl_gone AS gone
LEFT JOIN lateetl_set_aside AS bad
    ON bad.table_name = gone.table_name AND bad.datafeed_key = gone.datafeed_key AND bad._line = gone._line
