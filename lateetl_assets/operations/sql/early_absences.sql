-- A member is not deleted by a snapshot that lacks it before it has first appeared.
SELECT absence.datafeed_key, absence.$key
FROM $records AS absence
WHERE absence._is_deleted AND absence._line = 0 AND absence._state <> 'excused' AND NOT EXISTS (
    SELECT 1 FROM $records AS earlier
    WHERE NOT earlier._is_deleted
        AND all_of(earlier.$compared = absence.$compared)
        AND (
            earlier._effective_at < absence._effective_at
            OR (earlier._effective_at = absence._effective_at AND earlier.datafeed_key < absence.datafeed_key)
        )
)
