-- The versions to write. A version is known by its member and its start, so it keeps its key when its
-- end or its values change, and the first version takes over an inferred member's row.
-- One that is no longer wanted shrinks to nothing, and stays until the facts have let go of it.
WITH stored AS (
    SELECT * FROM $stored AS version WHERE valid_from < valid_to AND $surrogate_key > 0
),

differences AS (
    SELECT
        stored.$surrogate_key,
        CASE WHEN wanted.valid_from IS NULL THEN stored.$value ELSE wanted.$value END AS $value,
        stored.$link_key,
        coalesce(wanted.valid_from, stored.valid_from) AS valid_from,
        coalesce(wanted.valid_to, stored.valid_from) AS valid_to,
        coalesce(wanted.is_deleted, stored.is_deleted) AS is_deleted,
        stored.created_audit_key,
        $first_key + coalesce(wanted._flags, 0) AS updated_audit_key,
        coalesce(wanted.datafeed_key, stored.source_datafeed_key) AS source_datafeed_key,
        wanted._records
    FROM $wanted AS wanted
    FULL JOIN stored ON all_of(stored.$key = wanted.$key) AND stored.valid_from = wanted.valid_from
    WHERE CASE
        WHEN wanted.valid_from IS NULL THEN NOT stored.is_inferred
        WHEN stored.valid_from IS NULL THEN true
        ELSE stored.is_inferred
            OR wanted.valid_to <> stored.valid_to
            OR wanted.is_deleted <> stored.is_deleted
            OR wanted._flags <> stored.$stored_flags
            OR any_of(wanted.$value IS DISTINCT FROM stored.$value)
    END
)

SELECT
    coalesce(
        $surrogate_key,
        $highest_key + row_number() OVER (ORDER BY $surrogate_key NULLS FIRST, $key, valid_from)
    ) AS $surrogate_key,
    $value,
    $link_key,
    valid_from,
    valid_to,
    valid_to = $end AS is_current,
    false AS is_inferred,
    is_deleted,
    coalesce(created_audit_key, updated_audit_key) AS created_audit_key,
    updated_audit_key,
    source_datafeed_key,
    _records,
    differences.$surrogate_key IS NULL AS _is_new
FROM differences
