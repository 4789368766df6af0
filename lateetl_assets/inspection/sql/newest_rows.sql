SELECT found.$name AS $name, delivery.path AS source_path, found.$line AS source_line
FROM (
    SELECT * FROM $rows AS candidate ORDER BY $delivery DESC, $line, $name LIMIT $shown
) AS found
LEFT JOIN $datafeed AS delivery ON delivery.datafeed_key = found.$delivery
ORDER BY found.$delivery DESC, found.$line, found.$name
