MERGE INTO $dimension AS target
USING (
    SELECT $key
    FROM $dimension AS member
    WHERE is_inferred AND is_current AND $is_caused
        AND NOT EXISTS (SELECT 1 FROM $used AS used WHERE used.member_key = member.$key)
) AS unused
ON target.$key = unused.$key
WHEN MATCHED THEN UPDATE SET valid_to = target.valid_from, is_current = false
