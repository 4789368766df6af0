"""Rows from the local DuckDB reach the workers as Parquet, under a Hive external table."""

import re
from contextlib import suppress
from pathlib import Path

import duckdb
import fsspec
from fsspec.implementations.local import LocalFileSystem
from sqlglot import exp

from lateetl_assets.errors import WarehouseError
from lateetl_assets.model.address import Address
from lateetl_assets.warehouse.scratch import ScratchFolder
from lateetl_assets.warehouse.sql import Sql, render, sql, text
from lateetl_assets.warehouse.trino.client import Client, literal
from lateetl_assets.warehouse.trino.dialect import render_for_trino


class Staging:
    def __init__(self, client: Client, folder: Path) -> None:
        self._client, settings = client, client.settings
        given = Address(settings.staging.location)
        location = given.reveal() if given.is_remote else f"file://{folder / Path(given).expanduser()}"
        # Warehouses may share a location, and each clears only its own part.
        self._root = Address(f"{location.rstrip('/')}/lateetl-{settings.catalog}.{settings.schema_name}")

    def stage(self, local: duckdb.DuckDBPyConnection, query: Sql, table: str) -> Sql:
        """Gives the same rows as a query for Trino."""
        try:
            described = local.execute(f"DESCRIBE {render(sql('SELECT * FROM $rows AS staged', rows=query))}")
            types = {name: _portable(sql_type) for name, sql_type, *_ in described.fetchall()}
            # Hive restricts the names of columns.
            places = [f"c{place}" for place in range(len(types))]
            values = [exp.Cast(this=exp.column(name, quoted=True), to=kind) for name, kind in types.items()]
            typed = sql(
                "SELECT $value AS $place FROM $rows AS staged", value=values, place=places, rows=query
            )
            self._write(local, typed, table)
        except Exception as error:  # Each store's client has exceptions of its own.
            raise WarehouseError(
                f"rows could not be staged in {self._root}: {self._root.scrub(error)}"
            ) from None
        catalog = self._client.settings.staging.catalog
        columns = ", ".join(
            f"{place} {render_for_trino(value.to)}" for place, value in zip(places, values, strict=True)
        )
        self._client.rows(
            f"CREATE TABLE {self._client.name(table, catalog)} ({columns}) "
            f"WITH (format = 'PARQUET', external_location = {literal(f'{self._root}/{table}')})"
        )
        staged = exp.table_(table, self._client.settings.schema_name, catalog)
        return sql("SELECT $place AS $name FROM $staged", place=places, name=list(types), staged=staged)

    def clear(self) -> None:
        try:
            store, root = fsspec.url_to_fs(self._root.reveal())
            with suppress(FileNotFoundError):
                store.rm(root, recursive=True)
        except Exception as error:  # Each store's client has exceptions of its own.
            cause = self._root.scrub(error)
            raise WarehouseError(f"staged rows could not be removed from {self._root}: {cause}") from None

    def _write(self, local: duckdb.DuckDBPyConnection, query: Sql, table: str) -> None:
        store, folder = fsspec.url_to_fs(f"{self._root.reveal()}/{table}")
        # An object store has no folders, and would make a mistyped bucket.
        if isinstance(store, LocalFileSystem):
            store.makedirs(folder, exist_ok=True)
        with ScratchFolder() as scratch:
            file = f"{scratch}/rows.parquet"
            local.execute(f"COPY ({render(query)}) TO {render(text(file))} (FORMAT parquet)")
            store.put_file(file, f"{folder}/rows.parquet")


def _portable(duckdb_type: str) -> exp.DataType:
    """The two engines agree on how Parquet holds 64-bit integers, but not the other widths or enums."""
    if duckdb_type.startswith("ENUM"):
        duckdb_type = "VARCHAR"
    widened = re.sub(r"\bU?(TINYINT|SMALLINT|INTEGER|HUGEINT)\b", "BIGINT", duckdb_type)
    return exp.DataType.build(widened.replace('"NULL"', "VARCHAR"), dialect="duckdb")
