SELECT *
FROM $rows AS staged
WHERE NOT EXISTS (
    SELECT 1 FROM $matches AS known
    WHERE known.is_new AND known.is_repeat AND known.datafeed_key = staged.datafeed_key AND known._line = staged._line
)
