SELECT stored.$kept, coalesce(stored.$natural_key, $owner.$part) AS $natural_key
FROM $rows AS stored
LEFT JOIN $dimension AS $member ON $member.$dimension_key = stored.$link_key
