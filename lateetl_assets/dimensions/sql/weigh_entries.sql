-- Shares are in billionths, and equal unless weights are given. Each is the difference of two rounded
-- running totals, so they add up exactly. `place` orders a list's entries without regard to surrogate keys.
WITH running AS (
    SELECT
        _list_id, member_key, role, rank,
        row_number() OVER list AS place,
        count(*) OVER (list ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS places,
        CASE WHEN $has_weights THEN
            sum(amount) OVER (list ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
        END AS before,
        CASE WHEN $has_weights THEN
            sum(amount) OVER (list ROWS UNBOUNDED PRECEDING)
        END AS so_far,
        CASE WHEN $has_weights THEN
            sum(amount) OVER (list ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
        END AS total
    FROM (
        SELECT *, CASE WHEN weight < 0 THEN 0 ELSE coalesce(weight, 1) END AS amount FROM $entries AS entry
    ) AS entry
    WINDOW list AS (PARTITION BY _list_id ORDER BY rank, role, $key, weight)
)

SELECT
    _list_id, place, member_key, role, rank,
    CAST(round(
        CASE WHEN total > 0 THEN so_far / total ELSE place / places END * 1000000000
    ) AS BIGINT)
    - CAST(round(
        CASE WHEN total > 0 THEN coalesce(before, 0) / total ELSE (place - 1) / places END * 1000000000
    ) AS BIGINT) AS share
FROM running
