-- Lines that a delivery only repeated, and is now the first to have.
SELECT line.datafeed_key, line._line, stored.$column
FROM $lines AS line
JOIN $rows AS stored ON stored.datafeed_key = line.first_key AND stored._line = line.first_line
