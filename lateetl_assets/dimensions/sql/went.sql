SELECT snapshot.datafeed_key, snapshot._as_of, snapshot._received_at, min(record.$key) AS $key
FROM $absences AS absence
JOIN $snapshots AS snapshot ON snapshot.datafeed_key = absence.noted_key
JOIN $records AS record ON record.datafeed_key = absence.datafeed_key AND record._line = absence._line
WHERE absence.is_gone AND record._state NOT IN ('rejected', 'filtered')
GROUP BY snapshot.datafeed_key, snapshot._as_of, snapshot._received_at, record.$compared
