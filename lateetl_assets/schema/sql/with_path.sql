SELECT stored.*, delivery.path AS _path, delivery.received_at AS _delivered_at
FROM $rows AS stored
JOIN $datafeed AS delivery ON delivery.datafeed_key = stored.datafeed_key
