-- A version is a span of the tracked values, with the values that hold for the whole member.
SELECT
    member.$value AS $name,
    span.$tracked,
    span.valid_from,
    span.valid_to,
    span._is_deleted AS is_deleted,
    span._flags | CASE WHEN span.valid_to = $end THEN member._flags ELSE 0 END AS _flags,
    span.datafeed_key,
    member._records
FROM $spans AS span
JOIN $members AS member ON all_of(member.$key = span.$key)
