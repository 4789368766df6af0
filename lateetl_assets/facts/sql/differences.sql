-- A row is written again only if something about it changed, so its audit key tells when that was.
SELECT
    judged.*,
    CASE WHEN stored._state = 'queued' AND judged._state <> 'queued' THEN stored._reason END AS _waited_for,
    CASE WHEN stored._state IN ('active', 'superseded') AND judged._state IN ('active', 'superseded') THEN nullif(
        joined(CASE
            WHEN judged.$key IS NOT DISTINCT FROM stored.$key THEN ''
            ELSE $key_name || '=' || CAST(coalesce(stored.$key, -1) AS VARCHAR) || ';'
        END),
        ''
    ) END AS _former_keys
FROM $judged AS judged
JOIN $stored AS stored ON all_of(stored.$identity = judged.$identity)
WHERE judged.$flags <> stored.$flags OR any_of(judged.$verdict IS DISTINCT FROM stored.$verdict)
