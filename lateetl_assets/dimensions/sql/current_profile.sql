-- Type 5 puts the key of the member's current profile on each of its versions.
SELECT member.*, span.$profile_key
FROM $members AS member
JOIN $spans AS span ON all_of(span.$key = member.$key) AND span.valid_to = $end
