"""Upkeep. With many loads, a DuckDB file gains unused space, and Iceberg tables gain files and snapshots."""

from datetime import timedelta

from lateetl_assets.model.star import Star
from lateetl_assets.schema.applied import applied_star
from lateetl_assets.schema.tables import table_definitions
from lateetl_assets.warehouse.opening import open_warehouse


def maintain(star: Star, keep: timedelta = timedelta(days=7)) -> list[str]:
    """Compact each table. On Trino, also expire the snapshots older than `keep`. Gives the tables."""
    # Opening has rolled back any interrupted load, so no snapshot that recovery needs can expire.
    with open_warehouse(star) as warehouse:
        applied = applied_star(warehouse)
        tables = [table.name for table in table_definitions(applied)] if applied else []
        warehouse.engine.maintain(tables, keep)
    return tables
