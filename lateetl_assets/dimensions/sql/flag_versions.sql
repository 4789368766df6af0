-- A version's indicators say whether it points to an unknown or an inferred member now.
MERGE INTO $dimension AS target
USING (
    SELECT version.$surrogate_key, $flags AS flags
    FROM $dimension AS version
    JOIN $target AS $member ON $member.$target_key = version.$link_key
    WHERE version.$surrogate_key > 0 AND NOT version.is_inferred AND $flags <> version.$stored_flags
) AS changed
ON target.$surrogate_key = changed.$surrogate_key
WHEN MATCHED THEN UPDATE SET updated_audit_key = $first_key + changed.flags
