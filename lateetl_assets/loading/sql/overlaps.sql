SELECT DISTINCT earlier.datafeed_key, later.datafeed_key
FROM $has AS earlier
JOIN $has AS later ON later.unit = earlier.unit AND later.datafeed_key > earlier.datafeed_key
WHERE earlier.kind = 'good' AND later.kind = 'good'
