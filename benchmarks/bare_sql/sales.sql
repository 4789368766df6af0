-- Infer the missing customers
INSERT INTO dim_customer FROM inferred('landing/sales/$delivery.parquet', $load);
-- Fetch the sales that are corrected
CREATE TEMP TABLE grains AS SELECT order_id, line FROM 'landing/sales/$delivery.parquet';
CREATE TEMP TABLE old_sales AS
FROM (SELECT rowid AS place, * FROM sales SEMI JOIN grains USING (order_id)) SEMI JOIN grains USING (order_id, line);
-- Keep and delete them
INSERT INTO replaced_sales SELECT * EXCLUDE (place) FROM old_sales;
DELETE FROM sales WHERE rowid IN (SELECT place FROM old_sales);
-- Look up and write the sales
INSERT INTO sales FROM looked_up('landing/sales/$delivery.parquet', $load);
