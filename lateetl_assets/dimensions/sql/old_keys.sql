-- Each old version, with the new one that starts when it does. A first version starts at the beginning.
SELECT
    old._line,
    old.$own_key,
    CASE WHEN old._key > 0 THEN old._key END AS _kept_key,
    new.$surrogate_key AS _new_key
FROM $versions AS old
LEFT JOIN $dimension AS new
    ON all_of(new.$key = old.$key)
    AND new.valid_from = CASE WHEN old._at = old._first_at THEN $beginning ELSE old._at END
    AND old._stands
