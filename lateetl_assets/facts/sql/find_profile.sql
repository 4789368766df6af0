SELECT
    fact.*,
    CASE WHEN fact.$link_key < 0 THEN fact.$link_key ELSE coalesce(span.$span_profile_key, -1) END AS $profile_key
FROM $rows AS fact
LEFT JOIN $spans AS span
    ON all_of(span.$span_key = fact.$key) AND fact.$time >= span.valid_from AND fact.$time < span.valid_to
