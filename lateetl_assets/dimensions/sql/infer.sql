-- A placeholder spans all time, so the member's first real version takes over its row and its key.
INSERT INTO $dimension (
    $surrogate_key, $key, $onward_key, valid_from, valid_to, is_current, is_inferred, is_deleted,
    created_audit_key, updated_audit_key, source_datafeed_key
)
SELECT
    $highest_key + row_number() OVER (ORDER BY $key),
    $key,
    -1 AS $onward_key,
    $beginning, $end, true, true, false,
    $audit_key, $audit_key, datafeed_key
FROM (
    SELECT min(orphan.$spelled) AS $key, min(orphan.datafeed_key) AS datafeed_key
    FROM $rows AS orphan
    WHERE NOT EXISTS (
        SELECT 1 FROM $dimension AS member
        WHERE member.is_current AND all_of(member.$member_key = orphan.$wanted)
    )
    GROUP BY orphan.$wanted
) AS missing
