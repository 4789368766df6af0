-- In one load, a grain has a row that goes, a row that comes, or both. A pair that alters nothing is left out.
WITH paired AS (
    SELECT
        _label, _sign, _change_cause, $measure AS $amount,
        CASE WHEN $per_load THEN _change_key END AS _load,
        count(*) OVER pair = 1 AS _is_alone,
        CASE WHEN _sign < 0 THEN last_value(_label) OVER pair ELSE first_value(_label) OVER pair END AS _other,
        any_of(first_value($measure) OVER pair IS DISTINCT FROM last_value($measure) OVER pair) AS _is_revalued,
        any_of(first_value($key) OVER pair IS DISTINCT FROM last_value($key) OVER pair) AS _is_rekeyed
    FROM $changes AS change
    WINDOW pair AS (
        PARTITION BY _change_key, $grain ORDER BY _sign ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    )
),

directed AS (
    SELECT
        *,
        CASE WHEN _other IS NOT DISTINCT FROM _label THEN NULL WHEN _sign < 0 THEN 'to' ELSE 'from' END AS _direction,
        _is_alone OR _other IS DISTINCT FROM _label AS _is_whole
    FROM paired
)

SELECT
    _label, _load, _change_cause, _direction,
    CASE WHEN _direction IS NOT NULL THEN _other END AS _other,
    count(CASE WHEN _is_whole OR _sign > 0 THEN 1 END) AS _facts,
    sum(_sign) AS _rows,
    sum(CASE WHEN _is_whole OR _is_revalued THEN _sign * $amount ELSE 0 * $amount END) AS $amount
FROM directed
WHERE _is_whole OR _is_revalued OR _is_rekeyed
GROUP BY _label, _load, _change_cause, _direction, _other
