"""The sales table, from the database at $SHOP into DuckDB, merged on its grain."""

import os

import dlt
from dlt.sources.sql_database import sql_table

sales = sql_table(
    os.environ["SHOP"],
    table="sales",
    backend="connectorx",
    incremental=dlt.sources.incremental("updated_at"),
    write_disposition="merge",
    primary_key=["order_id", "line"],
)
destination = dlt.destinations.duckdb("warehouse.duckdb")
dlt.pipeline("shop", pipelines_dir="state", destination=destination, dataset_name="shop").run(sales)
