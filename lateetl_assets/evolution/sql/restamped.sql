SELECT later.$kept, CASE WHEN former._replaced_key IS NULL THEN later.$stamp ELSE later.$fresh END AS $stamp
FROM $rows AS later
LEFT JOIN $replaced AS former ON all_of(former.$identity = later.$identity)
