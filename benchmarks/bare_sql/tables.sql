-- Create the tables
CREATE MACRO beginning() AS TIMESTAMP '1900-01-01';
CREATE MACRO forever() AS TIMESTAMP '9999-12-31';
CREATE MACRO date_key(t) AS year(t) * 10000 + month(t) * 100 + day(t);

CREATE TABLE dim_customer (
    customer_key BIGINT, customer_id TEXT, changed_at TIMESTAMP, name TEXT, tier TEXT, city TEXT,
    valid_from TIMESTAMP, valid_to TIMESTAMP, is_current BOOLEAN, is_inferred BOOLEAN, is_deleted BOOLEAN,
    created_audit_key BIGINT, updated_audit_key BIGINT, source_datafeed_key BIGINT
);
CREATE TABLE dim_product (
    product_key BIGINT, product_id TEXT, name TEXT, category TEXT,
    valid_from TIMESTAMP, valid_to TIMESTAMP, is_current BOOLEAN, is_inferred BOOLEAN, is_deleted BOOLEAN,
    created_audit_key BIGINT, updated_audit_key BIGINT, source_datafeed_key BIGINT
);
CREATE TABLE sales (
    order_id BIGINT, line BIGINT, sold_at TIMESTAMP, updated_at TIMESTAMP, quantity BIGINT, amount DECIMAL(12, 2),
    customer_key BIGINT, product_key BIGINT, store_key BIGINT, date_key BIGINT,
    datafeed_key BIGINT USING COMPRESSION rle,
    audit_key BIGINT USING COMPRESSION rle,
    created_audit_key BIGINT USING COMPRESSION rle,
    missing_product TEXT, missing_store TEXT
);
CREATE VIEW fact_sales AS SELECT * EXCLUDE (missing_product, missing_store) FROM sales WHERE product_key IS NOT NULL;
CREATE TABLE replaced_sales AS FROM sales;
CREATE TABLE replaced_customer AS FROM dim_customer;

CREATE MACRO versions(records) AS TABLE
WITH compared AS (
    SELECT
        customer_id, tier, city, datafeed_key, changed_at AS since,
        last(name) OVER whole AS name, last(changed_at) OVER whole AS changed_at,
        lag(changed_at) OVER history IS NULL AS is_first,
        (tier, city) IS DISTINCT FROM (lag(tier) OVER history, lag(city) OVER history) AS is_change
    FROM query_table(records) AS record
    WINDOW history AS (PARTITION BY customer_id ORDER BY record.changed_at),
        whole AS (history ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
)
SELECT
    customer_id, changed_at, name, tier, city, if(is_first, beginning(), since) AS valid_from,
    lead(since, 1, forever()) OVER (PARTITION BY customer_id ORDER BY since) AS valid_to, datafeed_key
FROM compared WHERE is_change;
