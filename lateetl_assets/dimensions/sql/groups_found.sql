SELECT signed._list_id, known.$group_key AS group_key
FROM $signed AS signed
JOIN $groups AS known ON known.signature = signed.signature
