-- Each member of the snapshot or of the state before it, and what became of it.
WITH listed AS (
    SELECT *, row_number() OVER (PARTITION BY $compared_key ORDER BY _line DESC) AS _recency
    FROM $snapshot AS snapshot
),

paired AS (
    SELECT
        coalesce(listed.$key, before.$key) AS $key,
        listed.$value,
        listed._line,
        listed.audit_key,
        coalesce(listed._is_deleted, true) AS _is_deleted,
        coalesce(before.$key, listed.$key) AS $old_key,
        before.$value AS $old_value,
        before.audit_key AS _old_audit_key,
        coalesce(before._is_deleted, true) AS _was_deleted,
        any_of(listed.$key <> before.$key) AS _is_respelled
    FROM (SELECT * FROM listed WHERE _recency = 1) AS listed
    FULL JOIN $before AS before ON all_of(before.$compared_key = listed.$compared_key)
),

-- A rejected row is not a deletion. In a malformed one the key may be anywhere, so whoever it mentions is spared.
spared AS (
    SELECT bad.$key FROM $rejected AS bad WHERE all_of(bad.$key IS NOT NULL)
    UNION ALL
    SELECT absent.$key
    FROM paired AS absent
    JOIN $rejected AS bad
        ON strpos(bad._raw, '"_text":') > 0 AND strpos(bad._raw, CAST(absent.$first_part AS VARCHAR)) > 0
    WHERE absent._line IS NULL AND NOT absent._was_deleted
),

excused AS (
    SELECT min($key) AS $key, true AS _is_spared FROM spared GROUP BY $compared_key
)

SELECT
    coalesce(paired.$key, excused.$key) AS $key,
    $value, $old_key, $old_value, _line, audit_key, _old_audit_key, _is_deleted, _was_deleted,
    _line IS NULL AND _is_spared IS NOT NULL AS _is_excused,
    CASE
        WHEN _line IS NULL AND _is_spared THEN false
        WHEN _is_deleted OR _was_deleted THEN _is_deleted <> _was_deleted
        ELSE _is_respelled OR any_of($value IS DISTINCT FROM $old_value)
    END AS _is_change
FROM paired
FULL JOIN excused ON all_of(excused.$compared_key = paired.$compared_key)
