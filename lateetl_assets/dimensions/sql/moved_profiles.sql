-- The spans whose profile or end differs from the stored one. Those that are no longer wanted have no end.
-- A window finds the profiles: a join on values that may be NULL would have Trino compare all pairs.
WITH both_kinds AS (
    SELECT $key, valid_from, valid_to, $attribute, NULL AS $profile_key FROM $wanted AS span
    UNION ALL
    SELECT NULL AS $key, NULL, NULL, $attribute, $profile_key FROM $profiles AS profile WHERE $profile_key > 0
),

wanted AS (
    SELECT * FROM (
        SELECT $key, valid_from, valid_to, max($profile_key) OVER (PARTITION BY $attribute) AS $profile_key
        FROM both_kinds
    ) AS keyed
    WHERE valid_from IS NOT NULL
)

SELECT
    coalesce(wanted.$key, stored.$key) AS $key,
    coalesce(wanted.valid_from, stored.valid_from) AS valid_from,
    wanted.valid_to,
    wanted.$profile_key,
    $first_key AS audit_key
FROM wanted
FULL JOIN $stored AS stored ON all_of(stored.$key = wanted.$key) AND stored.valid_from = wanted.valid_from
WHERE wanted.valid_to IS DISTINCT FROM stored.valid_to OR wanted.$profile_key IS DISTINCT FROM stored.$profile_key
