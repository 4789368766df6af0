-- Weights are equal unless given. Each is the difference of two rounded running totals, so they add
-- up to exactly 1. `place` orders a list's entries without regard to surrogate keys.
WITH given AS (
    SELECT
        *,
        CASE
            WHEN max(coalesce(weight, 1)) OVER (PARTITION BY _list_id) <= 0 OR weight IS NULL THEN 1
            WHEN weight < 0 THEN 0
            ELSE weight
        END AS amount
    FROM $entries AS entry
),

running AS (
    SELECT
        _list_id, place, member_key, role, rank,
        CAST(
            sum(amount) OVER (PARTITION BY _list_id ORDER BY place) / sum(amount) OVER (PARTITION BY _list_id)
            AS DECIMAL(18, 9)
        ) AS so_far
    FROM given
)

SELECT
    _list_id, place, member_key, role, rank,
    so_far - coalesce(lag(so_far) OVER (PARTITION BY _list_id ORDER BY place), 0) AS weight
FROM running
