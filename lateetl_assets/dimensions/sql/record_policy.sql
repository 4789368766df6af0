-- The policy that one reference applies to a record, or NULL if its member is there.
CASE
    WHEN any_of($key IS NULL) THEN $when_empty
    WHEN NOT EXISTS (
        SELECT 1 FROM $target AS member
        WHERE member.is_current AND NOT member.is_inferred AND all_of(member.$member_key = source.$key)
    ) THEN $policy
END
