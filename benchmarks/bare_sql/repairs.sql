-- Fetch the sales that change
CREATE TEMP TABLE old_sales AS
SELECT rowid AS place, * FROM sales SEMI JOIN old_versions USING (customer_key)
UNION ALL
FROM (SELECT rowid, * FROM sales WHERE product_key IS NULL) ANTI JOIN old_versions USING (customer_key);
-- Give them their new keys
CREATE TEMP TABLE new_sales AS
SELECT place, sale.* EXCLUDE (place) REPLACE (
    coalesce(new.customer_key, sale.customer_key) AS customer_key,
    coalesce(sale.product_key, product.product_key) AS product_key,
    $load AS audit_key,
    if(product.product_key IS NULL, missing_product, NULL) AS missing_product
)
FROM old_sales AS sale
LEFT JOIN old_versions AS old USING (customer_key)
LEFT JOIN new_versions AS new
    ON new.customer_id = old.customer_id AND sold_at >= new.valid_from AND sold_at < new.valid_to
LEFT JOIN dim_product AS product ON product.product_id = sale.missing_product
WHERE old.is_inferred OR new.customer_key <> sale.customer_key OR product.product_key IS NOT NULL;
-- Keep and delete the old sales
INSERT INTO replaced_sales SELECT * EXCLUDE (place) FROM old_sales SEMI JOIN new_sales USING (place);
DELETE FROM sales WHERE rowid IN (SELECT place FROM new_sales);
-- Write the new ones
INSERT INTO sales SELECT * EXCLUDE (place) FROM new_sales;
