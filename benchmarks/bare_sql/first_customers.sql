-- Keep the customers' records
CREATE TABLE customer_records AS SELECT *, 1::BIGINT AS datafeed_key FROM 'landing/customers/$delivery.parquet';
-- Work out and write their versions
INSERT INTO dim_customer
SELECT row_number() OVER (), * EXCLUDE (datafeed_key), valid_to = forever(), false, false, 1, 1, datafeed_key
FROM versions(customer_records);
