-- Write the stores
CREATE TABLE dim_store AS
SELECT
    row_number() OVER () AS store_key, *, beginning() AS valid_from, forever() AS valid_to, true AS is_current,
    false AS is_inferred, false AS is_deleted, 1 AS created_audit_key, 1 AS updated_audit_key, 1 AS source_datafeed_key
FROM 'landing/stores/$delivery.parquet';
