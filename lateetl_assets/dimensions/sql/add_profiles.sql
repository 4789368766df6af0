-- A profile is a combination of values. It never changes, and members share it.
INSERT INTO $profiles ($profile_key, $attribute)
SELECT $highest_key + row_number() OVER (ORDER BY $attribute), $attribute
FROM (
    SELECT $attribute FROM $wanted
    EXCEPT
    SELECT $attribute FROM $profiles WHERE $profile_key > 0
) AS unseen
