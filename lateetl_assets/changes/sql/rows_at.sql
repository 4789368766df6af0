SELECT $column FROM $present WHERE $stamp < $next_key

UNION ALL

SELECT $column FROM $replaced WHERE $stamp < $next_key AND _replaced_key >= $next_key
