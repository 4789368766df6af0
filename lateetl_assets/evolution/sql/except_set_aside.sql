SELECT *
FROM $rows AS line
WHERE NOT EXISTS (
    SELECT 1 FROM $set_aside AS bad WHERE bad.datafeed_key = line.datafeed_key AND bad._line = line._line
)
