-- With nothing to track, a member has one row for all time, and a deletion marks it in place.
SELECT
    $value AS $name,
    $beginning AS valid_from,
    $end AS valid_to,
    _is_deleted AS is_deleted,
    _flags,
    datafeed_key,
    _records
FROM $members AS member
