-- A version is cut wherever the member that it names starts one, so each piece lies within one of those.
SELECT
    version.$kept,
    greatest(version.valid_from, coalesce(member.valid_from, version.valid_from)) AS valid_from,
    least(version.valid_to, coalesce(member.valid_to, version.valid_to)) AS valid_to
FROM $versions AS version
LEFT JOIN (SELECT * FROM $target WHERE valid_from < valid_to) AS member
    ON all_of(member.$member_key = version.$key)
    AND member.valid_from < version.valid_to
    AND member.valid_to > version.valid_from
