SELECT entry.$key, fact.datafeed_key
FROM $rows AS fact
JOIN $lists AS entry ON entry.signature = fact.$whole_list
WHERE fact._state = 'active' AND fact.$applied = 'infer'
