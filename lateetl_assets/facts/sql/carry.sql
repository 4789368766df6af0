-- An inferred member takes the value on its latest active fact.
MERGE INTO $dimension AS target
USING (
    WITH offers AS (
        SELECT *, row_number() OVER (PARTITION BY member_key ORDER BY event_at DESC, value DESC) AS recency
        FROM $offers AS offer
    )

    SELECT member.$surrogate_key AS member_key, offer.value
    FROM $dimension AS member
    LEFT JOIN offers AS offer ON offer.member_key = member.$surrogate_key AND offer.recency = 1
    WHERE member.is_inferred AND member.$attribute IS DISTINCT FROM offer.value
) AS carried
ON target.$surrogate_key = carried.member_key
WHEN MATCHED THEN UPDATE SET $attribute = carried.value, updated_audit_key = $audit_key
