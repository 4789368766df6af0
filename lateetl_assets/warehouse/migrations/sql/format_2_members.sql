-- Of the members whose keys become one, the oldest that is not inferred keeps its versions.
-- The others' shrink to nothing, and still give their key to the facts that point to them.
WITH members AS (
    SELECT
        $kept, $normal AS $text, valid_to, is_current,
        valid_from < valid_to AND $surrogate_key > 0 AS _is_live,
        min($surrogate_key) OVER (PARTITION BY version.$key, valid_from < valid_to) AS _member
    FROM $dimension AS version
),

ranked AS (
    SELECT
        *,
        _is_live AND _member <> first_value(_member) OVER (
            PARTITION BY $compared, _is_live ORDER BY is_inferred, _member
        ) AS _is_merged
    FROM members
)

SELECT
    $kept, $text,
    CASE WHEN _is_merged THEN valid_from ELSE valid_to END AS valid_to,
    is_current AND NOT _is_merged AS is_current
FROM ranked
