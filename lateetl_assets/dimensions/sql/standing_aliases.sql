-- A key's last record stands. If that leads nowhere, or to the key itself, the key is no alias.
WITH latest AS (
    SELECT *, row_number() OVER (PARTITION BY $key ORDER BY _rank DESC) AS _recency FROM $ranked
)

SELECT $key, $to, _since AS _newest
FROM latest
WHERE _recency = 1 AND all_of($to IS NOT NULL) AND any_of($compared_to <> $key)
