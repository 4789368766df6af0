-- A deletion may stand in the place of a member's only other record, so it leaves the matter open.
WITH evidence AS (
    SELECT $key AS $part, CASE WHEN _is_deleted THEN 'deletion' ELSE 'record' END AS _kind
    FROM $records AS record
    WHERE _state = 'kept' AND _replaced_by IS NULL

    UNION ALL

    SELECT $key, 'version' FROM $versions AS version WHERE NOT is_inferred
)

SELECT $member AS subject
FROM evidence
GROUP BY $part
HAVING bool_and(_kind = 'record') OR (bool_or(_kind = 'version') AND NOT bool_or(_kind = 'record'))
