"""Upkeep of a warehouse on Trino, whose tables gain files and snapshots with every load."""

from datetime import timedelta

from lateetl_assets.model.star import Star
from lateetl_assets.schema.applied import applied_star
from lateetl_assets.schema.tables import table_definitions
from lateetl_assets.warehouse.opening import open_warehouse


def maintain(star: Star, keep: timedelta = timedelta(days=7)) -> list[str]:
    """Compact each table, renew its statistics, and expire snapshots older than `keep`. Gives the tables."""
    # Opening has rolled back any interrupted load, so no snapshot that recovery needs can expire.
    with open_warehouse(star) as warehouse:
        applied = applied_star(warehouse)
        tables = [table.name for table in table_definitions(applied)] if applied else []
        warehouse.engine.maintain(tables, keep)
    return tables
