-- A row counts +1 from the execution that wrote it, and -1 from the one that replaced it.
SELECT
    $column, 1 AS _sign, greatest($stamp - $stamp % $stride, $opening_key) AS _change_key, CAST(NULL AS VARCHAR) AS _cause
FROM $present AS present
WHERE $stamp >= $first_key

UNION ALL

SELECT $column, 1, greatest($stamp - $stamp % $stride, $opening_key), NULL
FROM $replaced AS replaced
WHERE $stamp >= $first_key AND _replaced_key >= $opening_key

UNION ALL

SELECT $column, -1, _replaced_key, _cause
FROM $replaced AS replaced
WHERE _replaced_key >= $first_key AND _replaced_key >= $opening_key
