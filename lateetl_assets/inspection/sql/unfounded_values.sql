-- A version has the tracked values of a record at its start, and the first one those of any record.
-- One that follows another dimension may just keep those of the version before it.
-- The values that are overwritten are all from one record. Which record stands is not worked out again.
WITH versions AS (
    SELECT
        *,
        $follows AND valid_from > $beginning AND all_of(
            $tracked IS NOT DISTINCT FROM lag($tracked) OVER history
        ) AS _continues
    FROM $versions AS version
    WHERE NOT is_inferred AND NOT is_deleted
    WINDOW history AS (PARTITION BY $key ORDER BY valid_from)
),

records AS (
    SELECT * FROM $records AS record WHERE _state = 'kept' AND NOT _is_deleted
),

stray_history AS (
    SELECT $key AS $part, $tracked, valid_from FROM versions WHERE NOT _continues
    EXCEPT
    SELECT $key, $tracked, $time FROM records
    EXCEPT
    SELECT $key, $tracked, $beginning FROM records
),

stray_overwrites AS (
    SELECT $key AS $part, $overwritten FROM versions
    EXCEPT
    SELECT $key, $overwritten FROM records
)

SELECT $member AS subject FROM stray_history
UNION ALL
SELECT $member FROM stray_overwrites
