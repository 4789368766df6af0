-- A rejected line is one row with no value, whatever values it would have given.
WITH marked AS (SELECT * FROM $rows AS staged)

SELECT * FROM marked WHERE _rejection IS NULL
UNION ALL
SELECT DISTINCT * REPLACE ('' AS _name, NULL AS _value, NULL AS _number) FROM marked WHERE _rejection IS NOT NULL
