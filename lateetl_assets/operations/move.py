"""Copying a DuckDB warehouse into an empty one on Trino, with its keys, queue and ledger."""

from dataclasses import replace
from pathlib import Path

from lateetl_assets.errors import UsageError, WarehouseError
from lateetl_assets.model.star import Star
from lateetl_assets.model.warehouse import TrinoWarehouse
from lateetl_assets.schema.applied import applied_star
from lateetl_assets.schema.tables import TableDefinition, table_definitions
from lateetl_assets.schema.views import views
from lateetl_assets.warehouse.opening import Warehouse, open_warehouse
from lateetl_assets.warehouse.sql import sql


def move(star: Star, file: Path) -> dict[str, int]:
    """Copy all of `file` or nothing, and leave the file as it is. Gives each table's number of rows."""
    if not isinstance(star.model.warehouse, TrinoWarehouse):
        raise UsageError("first change the model's `warehouse` to the Trino catalog and schema to move to")
    if not file.is_file():
        raise UsageError(f"{file} is not a file. Name the DuckDB warehouse to move")
    in_file = replace(star, model=star.model.model_copy(update={"warehouse": file.resolve()}))
    with open_warehouse(in_file, read_only=True) as source:
        # If the model has changed since, the next load deals with that as it would have on DuckDB.
        if (applied := applied_star(source)) is None:
            raise UsageError(f"lateetl has loaded nothing into {file}")
        with open_warehouse(star) as target:
            if not target.is_new:
                raise UsageError(f"{star.model.warehouse} holds a warehouse already. Move to an empty schema")
            # Rows are staged from the local DuckDB, and these are in the file.
            target.engine.local = source.engine.local
            with target.engine.transaction():
                counts = {table.name: _copy(table, source, target) for table in table_definitions(applied)}
                for name, query in views(applied).items():
                    target.engine.create_view(name, query)
    return counts


def _copy(table: TableDefinition, source: Warehouse, target: Warehouse) -> int:
    target.engine.create_table(table.name, table.columns, by_date=table.by_date)
    due = source.engine.count(table.name)
    if due:
        rows = target.engine.adopt(sql("SELECT * FROM $table", table=table.name))
        if (copied := target.engine.insert(table.name, table.columns, rows)) != due:
            raise WarehouseError(f"{table.name} has {due} rows, but {copied} arrived. Nothing was moved")
    return due
