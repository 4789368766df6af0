MERGE INTO $table AS target
USING (
    SELECT alias.$surrogate_key, chain.$to, alias.$stamp AS updated_audit_key
    FROM $table AS alias
    LEFT JOIN $chains AS chain ON all_of(chain.$key = alias.$compared_key)
    WHERE alias.is_current AND any_of(alias.$final IS DISTINCT FROM chain.$to)
) AS moved
ON target.$surrogate_key = moved.$surrogate_key
WHEN MATCHED THEN UPDATE SET $final = moved.$to, updated_audit_key = moved.updated_audit_key
