-- The lines that a series has had, and which of them a new line may repeat: in each slot, the last ones there.
WITH placed AS (
    SELECT
        line.datafeed_key, line._line, line.content, line.unit, line.slot, line.kind, line.is_deletion, line.label,
        own.series, own.turn, own.can_go, own.is_adopted,
        CASE WHEN own.is_adopted THEN line.since ELSE coalesce(own.taken_at, line.since) END AS since,
        absence.successor_key,
        absence.successor_key IS NOT NULL AS was_absent,
        coalesce(absence.is_gone, false) AS was_gone,
        coalesce(successor.turn, $last_turn) AS left_turn
    FROM $known AS line
    JOIN $turns AS own ON own.datafeed_key = line.datafeed_key
    LEFT JOIN $absences AS absence ON absence.datafeed_key = line.datafeed_key AND absence._line = line._line
    LEFT JOIN $turns AS successor ON successor.datafeed_key = absence.successor_key
    WHERE NOT coalesce(absence.is_torn OR ($is_snapshot AND absence.is_gone), false)
        AND (NOT own.is_adopted OR line.since <= $taken_at)
),

-- A file has grown, and its last row reads differently now.
torn AS (
    SELECT line.datafeed_key, line._line
    FROM (
        SELECT part.datafeed_key AS grown_key, line.datafeed_key, max(line._line) AS _line
        FROM $parts AS part
        JOIN $known AS line ON line.datafeed_key = part.extended_key
        GROUP BY part.datafeed_key, line.datafeed_key
    ) AS ending
    JOIN $known AS line ON line.datafeed_key = ending.datafeed_key AND line._line = ending._line
    WHERE NOT EXISTS (
        SELECT 1 FROM $has AS whole
        WHERE whole.datafeed_key = ending.grown_key AND whole._line = line._line AND whole.content = line.content
    )
),

lasts AS (
    SELECT series, slot, max(left_turn) AS left_turn
    FROM placed
    WHERE slot IS NOT NULL AND NOT is_adopted AND NOT EXISTS (
        SELECT 1 FROM torn WHERE torn.datafeed_key = placed.datafeed_key AND torn._line = placed._line
    )
    GROUP BY series, slot
),

adopted AS (
    SELECT slot, max(since) AS since FROM placed WHERE is_adopted GROUP BY slot
)

SELECT
    placed.*,
    torn._line IS NOT NULL AS is_torn,
    torn._line IS NULL
        AND NOT placed.is_adopted
        AND coalesce(placed.left_turn = lasts.left_turn, true)
        AND coalesce(placed.since >= adopted.since, true) AS stands
FROM placed
LEFT JOIN (SELECT DISTINCT * FROM torn) AS torn ON torn.datafeed_key = placed.datafeed_key AND torn._line = placed._line
LEFT JOIN lasts ON lasts.series = placed.series AND lasts.slot = placed.slot
LEFT JOIN adopted ON adopted.slot = placed.slot
