SELECT $highest_key + row_number() OVER (ORDER BY signature) AS $group_key, signature, min(_list_id) AS _list_id
FROM $signed AS signed
WHERE NOT EXISTS (SELECT 1 FROM $groups AS known WHERE known.signature = signed.signature)
GROUP BY signature
