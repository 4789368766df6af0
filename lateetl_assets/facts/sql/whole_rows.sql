-- The values of a wide row are duplicates only if all of them are. So each carries the number of its
-- run: the rows of a grain and version that follow one another and say the same.
WITH digests AS (
    SELECT
        $unit AS $part,
        $shared AS $said,
        datafeed_key,
        _line,
        bool_or(_outcome IN ('rejected', 'filtered')) AS is_set_aside,
        md5(string_agg(md5(lower(_name)) || coalesce(md5(_value), ''), ',' ORDER BY lower(_name))) AS digest
    FROM $rows AS fact
    GROUP BY $unit, $shared, datafeed_key, _line
),

compared AS (
    SELECT
        *,
        coalesce(digest = lag(digest) OVER in_order AND NOT is_set_aside AND NOT lag(is_set_aside) OVER in_order, false)
            AND all_of($said IS NOT DISTINCT FROM lag($said) OVER in_order) AS is_repeat
    FROM digests
    WINDOW in_order AS (PARTITION BY $part ORDER BY datafeed_key, _line)
),

runs AS (
    SELECT
        datafeed_key,
        _line,
        is_repeat,
        count(CASE WHEN NOT is_repeat THEN 1 END) OVER (PARTITION BY $part ORDER BY datafeed_key, _line) AS run
    FROM compared
)

SELECT fact.*, runs.run AS _whole_row, runs.is_repeat AS _is_repeat
FROM $rows AS fact
JOIN runs ON runs.datafeed_key = fact.datafeed_key AND runs._line = fact._line
