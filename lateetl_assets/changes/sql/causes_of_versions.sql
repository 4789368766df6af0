SELECT
    former.$column,
    $replaced_key AS _replaced_key,
    later.$identity AS $successor,
    CASE
        WHEN later.valid_from IS NULL THEN 'removed'
        WHEN $is_rebuilt THEN 'model changed'
        WHEN later.valid_from = later.valid_to THEN 'removed'
        WHEN former.is_inferred THEN 'filled in'
        WHEN later.is_deleted AND NOT former.is_deleted THEN 'deleted'
        WHEN former.is_deleted AND NOT later.is_deleted THEN 'restored'
        WHEN any_of(later.$tracked IS DISTINCT FROM former.$tracked) THEN 'corrected'
        WHEN any_of(later.$attribute IS DISTINCT FROM former.$attribute) THEN 'overwritten'
        WHEN later.valid_to < former.valid_to THEN 'ended'
        WHEN later.valid_to > former.valid_to THEN 'extended'
        WHEN any_of(later.$link_key IS DISTINCT FROM former.$link_key) THEN 're-keyed'
        ELSE 'flagged'
    END AS _cause
FROM $replaced AS former
LEFT JOIN $written AS later ON later.$surrogate_key = former.$surrogate_key
