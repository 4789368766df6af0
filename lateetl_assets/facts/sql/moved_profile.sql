SELECT fact.*
FROM $rows AS fact
JOIN $dimension AS version ON version.$dimension_key = fact.$link_key
JOIN $spans AS span
    ON all_of(span.$span_key = version.$member_key) AND fact.$time >= span.valid_from AND fact.$time < span.valid_to
WHERE span.audit_key >= $seen AND span.$span_profile_key <> fact.$profile_key
