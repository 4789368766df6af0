-- A translation for the row's own source beats one for any source. Under `infer` a code stands for itself.
SELECT
    fact.*,
    $translated AS $standard,
    coalesce(fact.$applies, false) AND fact.$code IS NOT NULL AND coalesce(own.standard, shared.standard) IS NULL
        AS $missing,
    CASE
        WHEN fact.$applies AND fact.$code IS NOT NULL AND coalesce(own.standard, shared.standard) IS NULL
        THEN fact.$policy
    END AS $applied
FROM $rows AS fact
LEFT JOIN $codeset AS own
    ON own.is_current AND own.$listed_code = fact.$code AND own.$listed_source = fact.$source
LEFT JOIN $codeset AS shared
    ON shared.is_current AND shared.$listed_code = fact.$code AND shared.source = $any_source
