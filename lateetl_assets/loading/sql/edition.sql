-- The lines of some stored editions, each where it stood.
WITH candidates AS (
    SELECT line.*, wanted.edition, wanted.is_partial, own.turn = wanted.turn AS is_own
    FROM $lines AS line
    JOIN $turns AS own ON own.datafeed_key = line.datafeed_key AND NOT own.is_adopted
    JOIN $editions AS wanted ON wanted.series = own.series AND wanted.turn >= own.turn
    WHERE wanted.is_partial OR NOT EXISTS (
        SELECT 1
        FROM $absences AS absence
        JOIN $turns AS noted ON noted.datafeed_key = absence.noted_key
        LEFT JOIN $turns AS ended ON ended.datafeed_key = absence.ended_key
        WHERE absence.datafeed_key = line.datafeed_key AND absence._line = line._line
            AND noted.turn <= wanted.turn AND coalesce(ended.turn > wanted.turn, true)
    )
),

runs AS (
    SELECT run.*, wanted.edition
    FROM $repeats AS run
    JOIN $turns AS own ON own.datafeed_key = run.datafeed_key
    JOIN $editions AS wanted ON wanted.series = own.series AND wanted.turn = own.turn
),

-- Sorting finds each line's run, where a join on the range would compare every line with every run.
starts AS (
    SELECT
        *,
        max(CASE WHEN is_line = 0 THEN first_line END) OVER (
            PARTITION BY edition, first_key ORDER BY first_line, is_line ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW
        ) AS run_start
    FROM (
        SELECT edition, first_key, first_line, 1 AS is_line FROM candidates
        UNION ALL
        SELECT edition, first_key, first_line, 0 FROM runs
    ) AS marks
),

placed AS (
    SELECT
        CASE WHEN line.is_own THEN line.datafeed_key ELSE coalesce(runs.datafeed_key, line.edition) END AS datafeed_key,
        coalesce(runs._line + line._line - runs.first_line, line._line) AS _line,
        line.$kept,
        NOT line.is_own AND runs._line IS NULL AS is_assumed
    FROM candidates AS line
    JOIN starts
        ON starts.is_line = 1 AND starts.edition = line.edition
        AND starts.first_key = line.first_key AND starts.first_line = line.first_line
    LEFT JOIN runs
        ON runs.edition = line.edition AND runs.first_key = line.first_key AND runs.first_line = starts.run_start
        AND line.first_line < runs.first_line + runs.length
    WHERE NOT line.is_partial OR line.is_own OR runs._line IS NOT NULL
)

-- A table's rows have no lines of their own, and format 1 did not keep them. One that is taken gives way.
SELECT
    datafeed_key,
    CASE
        WHEN is_assumed AND count(*) OVER (PARTITION BY datafeed_key, _line) > 1
        THEN least(min(_line) OVER (PARTITION BY datafeed_key), 0)
            - row_number() OVER (PARTITION BY datafeed_key ORDER BY first_key DESC, first_line DESC)
        ELSE _line
    END AS _line,
    $kept
FROM placed
