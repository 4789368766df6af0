-- The values of a wide row are duplicates only if all of them are. So each carries the number of its
-- run: the rows of a grain and version that follow one another with the same values.
WITH digests AS (
    SELECT
        $unit AS $part,
        datafeed_key,
        _line,
        md5(string_agg(md5(lower(_name)) || coalesce(md5(_value), ''), ',' ORDER BY lower(_name))) AS digest
    FROM $rows AS fact
    GROUP BY $unit, datafeed_key, _line
),

compared AS (
    SELECT *, digest = lag(digest) OVER (PARTITION BY $part ORDER BY datafeed_key, _line) AS is_same
    FROM digests
),

runs AS (
    SELECT
        datafeed_key,
        _line,
        count(CASE WHEN NOT is_same THEN 1 END) OVER (PARTITION BY $part ORDER BY datafeed_key, _line) AS run
    FROM compared
)

SELECT fact.*, runs.run AS _whole_row
FROM $rows AS fact
JOIN runs ON runs.datafeed_key = fact.datafeed_key AND runs._line = fact._line
