-- Types 3 and 6 remember the last value that differed from the current one.
WITH members AS (
    SELECT * FROM $members AS member
),

earlier AS (
    SELECT
        member.$key,
        arg_max_null(record.$attribute, record._at)
            FILTER (WHERE record.$attribute IS DISTINCT FROM member.$current) AS $previous
    FROM members AS member
    JOIN $timeline AS record ON all_of(record.$key = member.$key) AND record._has_values
    GROUP BY member.$key
)

SELECT member.*, earlier.$previous
FROM members AS member
JOIN earlier ON all_of(earlier.$key = member.$key)
