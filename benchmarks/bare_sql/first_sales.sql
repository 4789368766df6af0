-- Infer the missing customers
CREATE MACRO inferred(path, load) AS TABLE
SELECT
    (SELECT max(customer_key) FROM dim_customer) + row_number() OVER (), customer_id, NULL, NULL, NULL, NULL,
    beginning(), forever(), true, true, false, load, load, load
FROM (
    SELECT DISTINCT customer_id FROM read_parquet(path) ANTI JOIN (FROM dim_customer WHERE is_current) USING (customer_id)
);
INSERT INTO dim_customer FROM inferred('landing/sales/$delivery.parquet', 1);
-- Look up and write the sales
CREATE MACRO looked_up(path, load) AS TABLE
SELECT
    order_id, line, sold_at, updated_at, quantity, amount, customer_key, product_key, coalesce(store_key, -1),
    date_key(sold_at), load, load, load,
    if(product_key IS NULL, sale.product_id, NULL), if(store_key IS NULL, sale.store_id, NULL)
FROM read_parquet(path) AS sale
LEFT JOIN dim_customer AS customer
    ON customer.customer_id = sale.customer_id AND sold_at >= customer.valid_from AND sold_at < customer.valid_to
LEFT JOIN dim_product AS product ON product.product_id = sale.product_id
LEFT JOIN dim_store AS store ON store.store_id = sale.store_id;
INSERT INTO sales FROM looked_up('landing/sales/$delivery.parquet', 1);
