-- A value with no unit, in its row or its mapping, is classed by what it is.
SELECT
    *,
    CASE WHEN value_number IS NULL THEN $text END AS value_text,
    CASE WHEN any_of(_codeset = $codeset) THEN _value END AS value_original,
    coalesce(
        $unit,
        _mapped_unit,
        CASE WHEN value_number IS NOT NULL THEN 'Numeric' WHEN _value IS NOT NULL THEN 'Text' ELSE 'Factless' END
    ) AS $unit_or_kind
FROM $rows AS fact
