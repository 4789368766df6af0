-- The old lines whose absence begins, ends or changes with this edition.
WITH now_has AS (
    SELECT part.series, line.unit, line.slot, line.fields, coalesce(line.since, $end) AS since
    FROM $has AS line
    JOIN $parts AS part ON part.datafeed_key = line.datafeed_key
),

units AS (
    SELECT series, unit, max(since) AS until FROM now_has WHERE unit IS NOT NULL GROUP BY series, unit
),

former_units AS (
    SELECT series, unit, max(coalesce(since, $end)) AS until
    FROM $had AS line
    WHERE unit IS NOT NULL AND NOT was_absent AND NOT is_torn
    GROUP BY series, unit
),

-- In a malformed row the key may be anywhere. Unless it is in its place, each member that it names is spared.
spared AS (
    SELECT DISTINCT line.unit
    FROM $had AS line
    JOIN now_has AS malformed ON strpos(malformed.fields, ',' || line.label || ',') > 0
    WHERE malformed.fields IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM $had AS known WHERE known.unit = malformed.unit)
        AND NOT EXISTS (SELECT 1 FROM units WHERE units.unit = line.unit)
),

compared AS (
    SELECT
        line.*,
        edition.noted_key,
        edition.is_partial,
        repeated.first_key IS NOT NULL AS is_repeated,
        slots.slot IS NOT NULL AS is_replaced,
        repeated.first_key IS NOT NULL OR spared.unit IS NOT NULL
            OR coalesce(units.until >= coalesce(line.since, $beginning), false) AS is_covered,
        $is_snapshot OR NOT line.was_absent
            OR coalesce(former_units.until >= coalesce(line.since, $beginning), false) AS was_covered
    FROM $had AS line
    JOIN (SELECT DISTINCT series, noted_key, is_partial FROM $parts AS part) AS edition ON edition.series = line.series
    LEFT JOIN $repeats AS repeated ON repeated.first_key = line.datafeed_key AND repeated.first_line = line._line
    LEFT JOIN (SELECT DISTINCT series, slot FROM now_has) AS slots ON slots.series = line.series AND slots.slot = line.slot
    LEFT JOIN units ON units.series = line.series AND units.unit = line.unit
    LEFT JOIN former_units ON former_units.series = line.series AND former_units.unit = line.unit
    LEFT JOIN spared ON spared.unit = line.unit
),

-- An edition that shares nothing with the last one is simply new, and nothing goes with it.
sharing AS (
    SELECT series FROM compared WHERE $always_shares OR (kind <> 'rejected' AND is_covered AND NOT was_absent)
    UNION
    SELECT part.series FROM $steady AS line JOIN $parts AS part ON part.datafeed_key = line.datafeed_key
),

judged AS (
    SELECT
        compared.*,
        is_torn OR CASE
            WHEN NOT is_partial THEN NOT is_repeated
            WHEN is_repeated THEN was_absent AND NOT was_gone
            ELSE was_absent OR is_replaced
        END AS is_absent,
        NOT is_torn AND NOT is_covered
            AND (was_gone OR (NOT is_partial AND can_go AND was_covered AND sharing.series IS NOT NULL)) AS is_gone
    FROM compared
    LEFT JOIN sharing ON sharing.series = compared.series
)

SELECT
    $table AS table_name, datafeed_key, _line, coalesce(successor_key, noted_key) AS successor_key, noted_key,
    CAST(NULL AS BIGINT) AS ended_key, is_gone, is_torn,
    unit, is_absent, was_absent, is_gone AND NOT was_absent AND kind = 'good' AS is_lost
FROM judged
WHERE is_torn OR is_absent <> was_absent OR is_gone <> was_gone
