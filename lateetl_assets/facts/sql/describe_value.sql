-- A value is a number if it reads as one, unless its mapping says that it is text or a code.
SELECT
    fact.*,
    mapping.unit AS _mapped_unit,
    mapping.codeset AS _codeset,
    CASE WHEN mapping.codeset IS NULL AND lower(mapping.type) IS DISTINCT FROM 'text' THEN fact._number END
        AS value_number
FROM $rows AS fact
LEFT JOIN $metadata AS mapping
    ON mapping.is_current AND lower(mapping.source) = lower(fact._source) AND lower(mapping.name) = lower(fact.$name)
