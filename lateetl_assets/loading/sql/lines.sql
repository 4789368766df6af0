-- A good row is known by its values, and one that was set aside by its text, unless a stored one like it has none.
WITH kinds AS (
    SELECT
        *,
        CASE WHEN _rejection IS NOT NULL THEN 'rejected' WHEN _is_filtered THEN 'filtered' ELSE 'good' END AS _kind,
        CASE WHEN $has_unit THEN $unit END AS _unit
    FROM $rows AS line
)

SELECT
    datafeed_key,
    _line,
    datafeed_key AS first_key,
    _line AS first_line,
    md5(CASE
        WHEN _kind = 'good' THEN $said || $value
        WHEN $is_textless THEN _kind || $said
        ELSE 'raw' || coalesce($written, '')
    END) AS content,
    CAST(_unit AS VARCHAR) AS unit,
    CAST(_unit || $stage AS VARCHAR) AS slot,
    $since AS since,
    CAST(_kind AS VARCHAR) AS kind,
    coalesce($deleted, false) AS is_deletion,
    CAST(1 AS BIGINT) AS weight,
    $label AS label,
    $fields AS fields
FROM kinds
