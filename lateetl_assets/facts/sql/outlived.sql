-- A version's start never moves, so a row is on the wrong one only if that now ends before the row's time.
SELECT fact.*
FROM $rows AS fact
JOIN $ended AS version ON version.$dimension_key = fact.$link_key AND fact.$time >= version.valid_to
WHERE fact.$is_recent
