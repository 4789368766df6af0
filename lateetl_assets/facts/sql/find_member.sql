-- The version that held at the row's time. An inferred member is no substitute for the real one: only
-- `infer` accepts it. The key stays NULL where the row must wait, or a member is yet to be inferred.
WITH found AS (
    SELECT
        fact.*,
        member.$dimension_key AS $found_key,
        NOT $is_empty AND (member.is_inferred IS DISTINCT FROM false OR coalesce(fact.$stays_unknown, false)) AS $missing,
        CASE
            WHEN $is_empty THEN CASE
                WHEN fact.$discards_empty AND NOT any_of(fact.$supplier_missing) THEN 'discard'
            END
            WHEN fact.$stays_unknown THEN 'unknown'
            WHEN NOT member.is_inferred THEN NULL
            WHEN member.$dimension_key = fact.$former_key THEN 'infer'
            ELSE fact.$policy
        END AS $applied
    FROM $rows AS fact
    LEFT JOIN $dimension AS member ON all_of(member.$member_key = fact.$key) AND $holds
)

SELECT
    *,
    CASE
        WHEN $missing THEN CASE $applied WHEN 'unknown' THEN -1 WHEN 'infer' THEN $found_key END
        WHEN $found_key IS NOT NULL THEN $found_key
        WHEN $is_absent THEN -2
        WHEN any_of($supplier_missing) THEN -1
        WHEN $applied IS NULL THEN $empty_key
    END AS $link_key
FROM found
