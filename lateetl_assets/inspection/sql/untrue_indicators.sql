-- A missing header or translation may set either indicator too, by its policy.
WITH compared AS (
    SELECT
        fact.$spelled AS subject,
        audit.has_unknown_member,
        audit.has_inferred_member,
        any_of($member.is_unknown) AS is_unknown,
        any_of($member.is_inferred) AS is_inferred,
        any_of(fact.$other_missing) AS lacks_other
    FROM $rows AS fact
    JOIN $audit AS audit ON audit.audit_key = fact.audit_key
    JOIN $kinds AS $member ON $member.found_key = fact.$link_key
    WHERE fact._state = 'active'
)

SELECT subject
FROM compared
WHERE (has_unknown_member <> is_unknown AND (is_unknown OR NOT lacks_other))
    OR (has_inferred_member <> is_inferred AND (is_inferred OR NOT lacks_other))
