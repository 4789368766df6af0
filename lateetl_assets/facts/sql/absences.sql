-- For each grain in an edition of its set: the next edition that takes effect, if it lacks that grain.
WITH lines AS (
    SELECT *, dense_rank() OVER (PARTITION BY $set ORDER BY $order NULLS FIRST) AS _edition
    FROM $rows AS line
),

editions AS (
    SELECT $set, $order, _edition, bool_or($takes_effect) AS _takes_effect
    FROM lines
    GROUP BY $set, $order, _edition
),

successions AS (
    SELECT
        $set,
        _edition,
        min(CASE WHEN _takes_effect THEN _edition END)
            OVER (PARTITION BY $set ORDER BY _edition DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS _next
    FROM editions
)

SELECT DISTINCT line.$grain, next_edition.$order
FROM lines AS line
JOIN successions AS succession ON all_of(succession.$set = line.$set) AND succession._edition = line._edition
JOIN editions AS next_edition ON all_of(next_edition.$set = line.$set) AND next_edition._edition = succession._next
WHERE NOT EXISTS (
    SELECT 1 FROM lines AS present
    WHERE all_of(present.$grain = line.$grain) AND present._edition = succession._next
)
