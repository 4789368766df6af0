-- An operation other than a load is the cause of all that it changes. In a load, a row that comes has the
-- cause of the row that it succeeds.
SELECT
    signed.*,
    CASE
        WHEN signed._sign = 1 AND signed.$stamp < $opening_key THEN 'opening balance'
        WHEN audit.module = 'model' OR audit.operation = 'migrate' THEN 'model changed'
        WHEN audit.operation = 'retract' THEN 'retracted'
        WHEN audit.operation = 'replay' THEN 'replayed'
        WHEN audit.operation = 'forget' THEN 'forgotten'
        WHEN audit.operation = 'adopt' THEN 'adopted'
        ELSE coalesce(signed._cause, former._cause, signed.$first_cause)
    END AS _change_cause
FROM $signed AS signed
LEFT JOIN $audit AS audit ON audit.audit_key = signed._change_key
LEFT JOIN $replaced AS former
    ON signed._sign = 1
    AND former._replaced_key = signed._change_key
    AND all_of(former.$successor = signed.$identity)
