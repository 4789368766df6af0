-- This runs on the local DuckDB, whichever engine holds the warehouse.
WITH days AS (
    SELECT make_date(years.year, 1, 1) + CAST(elapsed.days AS INTEGER) AS date, years.year
    FROM $years AS years
    CROSS JOIN range(366) AS elapsed(days)
)

SELECT
    year * 10000 + month(date) * 100 + day(date) AS date_key,
    date,
    year,
    quarter(date) AS quarter,
    month(date) AS month,
    monthname(date) AS month_name,
    day(date) AS day,
    dayofyear(date) AS day_of_year,
    isodow(date) AS day_of_week,
    dayname(date) AS day_name,
    isoyear(date) AS iso_year,
    weekofyear(date) AS iso_week,
    isodow(date) > 5 AS is_weekend
FROM days
WHERE year(date) = year
ORDER BY date
