-- A row is written again only if something about it changed, so its audit key tells when that was.
SELECT judged.*
FROM $judged AS judged
JOIN $stored AS stored ON all_of(stored.$identity = judged.$identity)
WHERE judged.$flags <> stored.$flags OR any_of(judged.$verdict IS DISTINCT FROM stored.$verdict)
