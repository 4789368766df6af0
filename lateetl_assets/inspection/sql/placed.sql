-- `_successor` is when the row's file was first delivered without it.
SELECT
    stored.*,
    delivery.path AS _path,
    delivery.received_at AS _delivered_at,
    successor.received_at AS _successor,
    absence.is_torn AS _is_torn,
    withdrawal.is_withdrawn AS _is_withdrawn
FROM $rows AS stored
JOIN $datafeed AS delivery ON delivery.datafeed_key = stored.datafeed_key
LEFT JOIN $absences AS absence ON absence.datafeed_key = stored.datafeed_key AND absence._line = stored._line
LEFT JOIN $datafeed AS successor ON successor.datafeed_key = absence.successor_key
LEFT JOIN $withdrawals AS withdrawal ON withdrawal.datafeed_key = stored.datafeed_key AND withdrawal._line = stored._line
