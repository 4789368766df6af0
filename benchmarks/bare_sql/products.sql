-- Write the products
INSERT INTO dim_product
SELECT
    (SELECT count(*) FROM dim_product) + row_number() OVER (), *,
    beginning(), forever(), true, false, false, $load, $load, $load
FROM 'landing/products/$delivery.parquet';
