-- Each column's type as far as its values show it, whether every row has it, and whether deletions do.
WITH cells AS (
    SELECT _deleted, cell.key AS header, cell.id AS place, cell.type, cell.value AS cell
    FROM $events AS event, json_each(event.cells) AS cell
    WHERE _fault IS NULL
),

typed AS (
    SELECT
        *,
        CASE
            WHEN type = 'NULL' OR _deleted OR is_unavailable(cell) THEN NULL
            WHEN type = 'BOOLEAN' THEN 'boolean'
            WHEN type = 'DOUBLE' THEN 'double'
            WHEN json_integer(cell) <> 0 AND is_microseconds(cell) THEN 'timestamp'
            WHEN type LIKE '%BIGINT' THEN 'bigint'
            WHEN regexp_full_match(cell ->> '$', '\d{4}-\d\d-\d\dT[\d:.]+Z') THEN 'timestamp'
            WHEN regexp_full_match(cell ->> '$', '\d{4}-\d\d-\d\dZ') THEN 'date'
            ELSE 'text'
        END AS seen
    FROM cells
)

SELECT
    header,
    CASE WHEN count(DISTINCT seen) = 1 THEN min(seen) ELSE 'text' END,
    coalesce(bool_and(type <> 'NULL') FILTER (NOT _deleted), FALSE),
    -- The connector fills a deletion's other NOT NULL columns with zeros and empty text.
    coalesce(bool_or((cell ->> '$') NOT IN ('', '0', '0.0', 'false', 'AA==') AND (cell ->> '$') NOT LIKE '1970-01-01%') FILTER (_deleted), FALSE)
FROM typed
GROUP BY header
ORDER BY min(place), header
