SELECT fact.*, later._label, later._relabelled_by, earlier._label AS _former_label
FROM $rows AS fact
LEFT JOIN $later AS later ON later._member = fact.$key
LEFT JOIN $earlier AS earlier ON earlier._member = fact.$key
