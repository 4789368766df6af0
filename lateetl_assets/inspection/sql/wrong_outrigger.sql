-- A version points to the other dimension's current version, or to one that spans its own.
SELECT version.$spelled AS subject
FROM $versions AS version
LEFT JOIN $target AS member
    ON all_of(member.$member_key = version.$key) AND $holds AND ($may_infer OR NOT member.is_inferred)
WHERE CASE
    WHEN any_of(version.$key IS NULL) THEN version.$link_key <> $when_empty
    WHEN member.$target_key IS NULL THEN version.$link_key <> -1 AND $is_caught_up
    ELSE (version.$link_key <> member.$target_key OR member.valid_to < version.valid_to) AND member.$is_seen
END
