-- The lines of a delivery that the next one from its path repeated. Where they stood there was never
-- stored, so each keeps its number, or gets a negative one if that is taken.
WITH own AS (
    SELECT DISTINCT _line FROM $own AS line
),

heirs AS (
    SELECT DISTINCT _line FROM $heirs AS line
),

lowest AS (
    SELECT least(min(_line), 0) AS _line FROM (SELECT _line FROM own UNION ALL SELECT _line FROM heirs) AS line
)

SELECT
    own._line,
    CASE
        WHEN heirs._line IS NULL THEN own._line
        ELSE lowest._line - row_number() OVER (ORDER BY own._line DESC)
    END AS _new_line
FROM own
CROSS JOIN lowest
LEFT JOIN heirs ON heirs._line = own._line
WHERE NOT EXISTS (SELECT 1 FROM $gone AS gone WHERE gone._line = own._line)
