-- Each span starts where the one before it ends, and together they cover all time.
WITH neighboured AS (
    SELECT
        $member AS subject,
        valid_from,
        valid_to,
        coalesce(lag(valid_to) OVER history, $beginning) AS due_from,
        lead(true) OVER history IS NULL AS is_last
    FROM $spans AS span
    WINDOW history AS (PARTITION BY $key ORDER BY valid_from, valid_to)
)

SELECT subject
FROM neighboured
WHERE NOT coalesce(valid_from = due_from AND valid_from < valid_to AND is_last = (valid_to = $end), false)
