-- The spans whose profile or end differs from the stored one. Those that are no longer wanted have no end.
WITH wanted AS (
    SELECT span.$key, span.valid_from, span.valid_to, profile.$profile_key
    FROM $wanted AS span
    JOIN $profiles AS profile
        ON profile.$profile_key > 0 AND all_of(profile.$attribute IS NOT DISTINCT FROM span.$attribute)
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
