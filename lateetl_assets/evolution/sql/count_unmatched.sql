-- A record that a snapshot only implies stands on line 0.
SELECT count(*)
FROM $stored AS stored
WHERE _line <> 0 AND NOT EXISTS (
    SELECT 1 FROM $matches AS found WHERE found.datafeed_key = stored.datafeed_key AND found._line = stored._line
)
