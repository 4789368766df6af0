MERGE INTO $target AS target
USING $causes AS found
ON target._replaced_key = $key AND all_of(target.$identity = found.$identity)
WHEN MATCHED THEN UPDATE SET _cause = found._cause, $successor = found.$successor
