-- Keep the customers' records
CREATE TEMP TABLE news AS FROM 'landing/customers/$delivery.parquet';
INSERT INTO customer_records SELECT *, $load FROM news;
-- Work out their versions
CREATE TEMP TABLE records AS FROM customer_records SEMI JOIN news USING (customer_id);
CREATE TEMP TABLE old_versions AS FROM dim_customer SEMI JOIN news USING (customer_id);
CREATE TEMP TABLE new_versions AS
SELECT
    coalesce(old.customer_key, (SELECT max(customer_key) FROM dim_customer) + row_number() OVER ()) AS customer_key,
    new.* EXCLUDE (datafeed_key), new.valid_to = forever(), false, false,
    coalesce(old.created_audit_key, $load), $load, new.datafeed_key
FROM versions(records) AS new
LEFT JOIN old_versions AS old USING (customer_id, valid_from);
-- Write them, and keep the old ones
INSERT INTO replaced_customer FROM old_versions;
DELETE FROM dim_customer WHERE customer_key IN (SELECT customer_key FROM old_versions);
INSERT INTO dim_customer FROM new_versions;
