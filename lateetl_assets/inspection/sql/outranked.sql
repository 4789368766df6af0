-- Most grains have one row, so only the others are sorted.
WITH contested AS (
    SELECT $grain AS $part FROM $rows AS rival GROUP BY $grain HAVING count(*) > 1
),

ranked AS (
    SELECT
        $spelled AS subject,
        _state,
        row_number() OVER (PARTITION BY $grain ORDER BY $version DESC NULLS LAST, datafeed_key DESC, _line DESC) AS place
    FROM $rows AS rival
    WHERE EXISTS (SELECT 1 FROM contested WHERE all_of(contested.$part = rival.$grain))
)

SELECT subject FROM ranked WHERE _state = 'active' AND place > 1
