-- Each line gets the difference of two rounded running totals, so the parts add up exactly.
-- Where the lines disagree about the whole, the newest is right. With no weights, they share equally.
WITH weighed AS (
    SELECT
        *,
        first_value($whole) OVER (PARTITION BY $over ORDER BY $whole IS NULL, $newest DESC, $whole DESC) AS _whole,
        CASE
            WHEN max(abs($weight)) OVER (PARTITION BY $over) > 0 THEN CAST(coalesce(abs($weight), 0) AS DOUBLE)
            ELSE 1
        END AS _weight
    FROM $lines AS line
),

running AS (
    SELECT
        *,
        row_number() OVER in_order AS _place,
        count(*) OVER (PARTITION BY $over) AS _lines,
        sum(_weight) OVER in_order / sum(_weight) OVER (PARTITION BY $over) AS _fraction
    FROM weighed
    WINDOW in_order AS (PARTITION BY $over ORDER BY _weight, $order, datafeed_key, _line)
),

rounded AS (
    SELECT *, CASE WHEN _place = _lines THEN _whole ELSE $so_far END AS _so_far
    FROM running
),

spread AS (
    SELECT *, _so_far - coalesce(lag(_so_far) OVER (PARTITION BY $over ORDER BY _place), 0) AS _part
    FROM rounded
)

SELECT
    $kept,
    _part AS $part,
    $first_key + $flags AS audit_key,
    CASE WHEN created_audit_key < $first_key THEN created_audit_key ELSE $first_key + spread.$flags END
        AS created_audit_key
FROM spread
WHERE _part IS DISTINCT FROM spread.$part
