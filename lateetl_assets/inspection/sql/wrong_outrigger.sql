-- A version points to the other dimension's version that held last during its own span.
SELECT version.$member AS subject
FROM $versions AS version
LEFT JOIN $target AS due
    ON all_of(due.$member_key = version.$key)
    AND due.valid_from < version.valid_to AND version.valid_to <= due.valid_to
    AND ($may_infer OR NOT due.is_inferred)
WHERE CASE
    WHEN any_of(version.$key IS NULL) THEN version.$link_key <> $when_empty
    WHEN due.$target_key IS NULL THEN version.$link_key <> -1 AND $is_caught_up
    ELSE version.$link_key <> due.$target_key AND due.$is_seen
END
