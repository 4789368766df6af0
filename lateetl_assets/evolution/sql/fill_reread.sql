SELECT stored.$kept, CASE WHEN found._line IS NULL THEN $fallback ELSE found.$wanted END AS $wanted
FROM $stored AS stored
LEFT JOIN $matches AS found ON found.datafeed_key = stored.datafeed_key AND found._line = stored._line
