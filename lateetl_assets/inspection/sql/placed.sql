-- `_successor` is when the row's file was first delivered without it.
SELECT stored.*, delivery.path AS _path, delivery.received_at AS _delivered_at, dropped.received_at AS _successor
FROM $rows AS stored
JOIN $datafeed AS delivery ON delivery.datafeed_key = stored.datafeed_key
LEFT JOIN (
    SELECT gone.datafeed_key, gone._line, min(successor.received_at) AS received_at
    FROM $gone AS gone
    JOIN $datafeed AS successor ON successor.datafeed_key = gone.successor_key
    WHERE gone.table_name = $table
    GROUP BY gone.datafeed_key, gone._line
) AS dropped ON dropped.datafeed_key = stored.datafeed_key AND dropped._line = stored._line
