MERGE INTO $absences AS target
USING (SELECT * FROM $changes WHERE was_absent) AS changed
ON target.table_name = changed.table_name
    AND target.datafeed_key = changed.datafeed_key
    AND target._line = changed._line
    AND target.ended_key IS NULL
WHEN MATCHED THEN UPDATE SET ended_key = changed.noted_key
