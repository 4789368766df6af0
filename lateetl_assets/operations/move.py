"""Copying a DuckDB warehouse into an empty one on Trino, with its keys, queue and ledger."""

from pathlib import Path

from lateetl_assets.changes.replaced import first_change_key
from lateetl_assets.errors import UsageError, WarehouseError
from lateetl_assets.model.star import Star
from lateetl_assets.schema.applied import applied_star
from lateetl_assets.schema.tables import TableDefinition, table_definitions
from lateetl_assets.schema.views import views
from lateetl_assets.warehouse.moving import open_for_move
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import sql


def move(star: Star, file: Path) -> dict[str, int]:
    """Copy all of `file` or nothing, and leave the file as it is. Gives each table's number of rows."""
    with open_for_move(star, file) as (source, target):
        if not target.is_new:
            raise UsageError(f"{star.model.warehouse} holds a warehouse already. Move to an empty schema")
        # If the model has changed since, the next load deals with that as it would have on DuckDB.
        applied = applied_star(source)
        assert applied
        with target.engine.transaction():
            counts = {table.name: _copy(table, source, target) for table in table_definitions(applied)}
            for name, query in views(applied, first_change_key(source.state)).items():
                target.engine.create_view(name, query)
    return counts


def _copy(table: TableDefinition, source: Warehouse, target: Warehouse) -> int:
    target.engine.create_table(table.name, table.columns, by_date=table.by_date)
    due = source.engine.count(table.name)
    if due:
        rows = target.engine.from_local(sql("SELECT * FROM $table", table=table.name))
        if (copied := target.engine.insert(table.name, table.columns, rows)) != due:
            raise WarehouseError(f"{table.name} has {due} rows, but {copied} arrived. Nothing was moved")
    return due
