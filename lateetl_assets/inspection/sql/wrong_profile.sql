SELECT member.$member AS subject
FROM $rows AS fact
JOIN $dimension AS member ON member.$dimension_key = fact.$link_key
LEFT JOIN $spans AS span
    ON all_of(span.$span_key = member.$member_key) AND fact.$time >= span.valid_from AND fact.$time < span.valid_to
WHERE coalesce(span.$is_seen, false)
    AND fact.$profile_key <> CASE WHEN fact.$link_key < 0 THEN fact.$link_key ELSE coalesce(span.$span_profile_key, -1) END
