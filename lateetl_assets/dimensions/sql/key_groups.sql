-- Lists with the same members, roles, ranks and weights are one group. A role goes in as its digest,
-- so that no text can pass for a separator. Of the lists that make a new group, one founds it.
WITH listed AS (
    -- Sorting each list is quicker than an ordered aggregate, which sorts them all together.
    SELECT
        _list_id,
        list_sort(array_agg((place, concat(member_key, ':', md5(role), ':', rank, ':', share)))) AS entries
    FROM $entries
    GROUP BY _list_id
),

signed AS (
    SELECT _list_id, md5(array_to_string(list_transform(entries, lambda entry: entry[2]), ',')) AS signature
    FROM listed
)

SELECT
    signed._list_id,
    signed.signature,
    coalesce(known.$group_key, $highest_key + dense_rank() OVER new_first) AS $group_key,
    known.$group_key IS NULL AND signed.signature IS DISTINCT FROM lag(signed.signature) OVER new_first AS _founds
FROM signed
LEFT JOIN $groups AS known ON known.signature = signed.signature
WINDOW new_first AS (ORDER BY known.$group_key NULLS FIRST, signed.signature)
