-- The last value of an attribute on each version, even one that has since gone, and why it took that value.
WITH written AS (
    SELECT
        $key, $attribute, _change_key, _change_cause,
        row_number() OVER in_order = 1 OR $attribute IS DISTINCT FROM lag($attribute) OVER in_order AS _is_other
    FROM $changes AS change
    WHERE _sign = 1
    WINDOW in_order AS (PARTITION BY $key ORDER BY _change_key)
)

SELECT $key AS _member, $attribute AS _label, _change_cause AS _relabelled_by
FROM written
WHERE _is_other
QUALIFY row_number() OVER (PARTITION BY $key ORDER BY _change_key DESC) = 1
