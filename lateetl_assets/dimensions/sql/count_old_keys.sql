-- The keys that are kept, the versions that are merged, and the highest key that the old table ever used.
SELECT count(_kept_key) FILTER (WHERE _new_key IS NOT NULL), count(*) - count(_new_key), max(_kept_key)
FROM $pairs
