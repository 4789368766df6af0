-- What a column's text looks like. Words such as NA say nothing about its type, so they are set apart.
WITH tallied AS (
    SELECT $column AS written, count(*) AS times, $is_empty_word AS is_word
    FROM $rows
    WHERE $column IS NOT NULL
    GROUP BY $column
)

SELECT
    coalesce(sum(times), 0),
    coalesce(sum(times) FILTER (NOT is_word), 0),
    coalesce(list(written ORDER BY written) FILTER (is_word), []),
    CASE
        WHEN bool_and(regexp_full_match(written, '(?i:true|false|yes|no)|t|f')) FILTER (NOT is_word) THEN 'boolean'
        WHEN bool_and(regexp_matches(written, $time)) FILTER (NOT is_word) THEN 'time'
        -- A leading zero, or more digits than a number holds, makes it a code.
        WHEN bool_or(regexp_matches(written, '^[-+]?0\d|^\+|^-?\d{19,}\z')) THEN 'text'
        WHEN bool_and(regexp_full_match(written, '(19|20)\d\d[01]\d[0-3]\d')) FILTER (NOT is_word) THEN 'eight digits'
        WHEN bool_and(regexp_full_match(written, '-?\d+(\.0)?')) FILTER (NOT is_word) THEN 'whole'
        WHEN bool_and(regexp_full_match(written, $number)) FILTER (NOT is_word) THEN 'number'
        ELSE 'text'
    END,
    -- The odd one out, where nearly all the values are numbers or times.
    CASE
        WHEN sum(times) FILTER (regexp_full_match(written, $number) OR regexp_matches(written, $time)) >= 0.9 * sum(times)
        THEN min(written) FILTER (NOT (is_word OR regexp_full_match(written, $number) OR regexp_matches(written, $time)))
    END
FROM tallied
