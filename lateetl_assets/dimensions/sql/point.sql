MERGE INTO $dimension AS target
USING (
    WITH pointed AS (
        SELECT
            version.$surrogate_key,
            version.$link_key AS stored_key,
            version.$own_flags | CASE WHEN version.$link_key IS NULL THEN 0 ELSE $rekeyed END AS flags,
            CASE WHEN any_of(version.$key IS NULL) THEN $when_empty ELSE coalesce(member.$target_key, -1) END AS wanted_key
        FROM $dimension AS version
        LEFT JOIN $target AS member
            ON all_of(member.$member_key = version.$key)
            AND $holds
            AND ($may_infer OR NOT member.is_inferred)
        WHERE version.$surrogate_key > 0 AND NOT version.is_inferred
    )

    SELECT * FROM pointed WHERE wanted_key IS DISTINCT FROM stored_key
) AS moved
ON target.$surrogate_key = moved.$surrogate_key
WHEN MATCHED THEN UPDATE SET $link_key = moved.wanted_key, updated_audit_key = $first_key + moved.flags
