-- The policy that one reference applies to a record, or NULL if its member is there.
CASE
    WHEN any_of($key IS NULL) THEN $when_empty
    WHEN NOT EXISTS (SELECT 1 FROM $members AS member WHERE all_of(member.$member_key = source.$key)) THEN $policy
END
