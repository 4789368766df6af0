"""The warehouse as a Dagster resource. It takes the place of the model's `warehouse`."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource
from duckdb import DuckDBPyConnection
from pydantic import ValidationError
from sqlglot import exp

from lateetl_assets.errors import ModelError
from lateetl_assets.model.declarations import Model
from lateetl_assets.model.star import Star
from lateetl_assets.model.warehouse import TrinoWarehouse
from lateetl_assets.warehouse.duckdb.file import open_file, warehouse_path
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.opening import Warehouse, open_warehouse
from lateetl_assets.warehouse.sql import constant, sql


class DuckDBWarehouseResource(DuckDBResource):
    """A DuckDB file. Its connections take turns with loads, and let go of the file after an error."""

    def place(self, star: Star) -> Star:
        return star.kept_in(Path(self.database).expanduser().absolute())

    @contextmanager
    def open(self, star: Star, *, read_only: bool = False) -> Iterator[Warehouse]:
        with open_warehouse(self.place(star), read_only=read_only) as warehouse:
            self._configure(warehouse.engine)
            yield warehouse

    @contextmanager
    def get_connection(self, *, read_only: bool = False) -> Iterator[DuckDBPyConnection]:
        """For your own assets."""
        star = self.place(Star.of(Model(), Path()))
        # `closing` keeps the caller's errors away from `open_file`, which would turn DuckDB's into ours.
        with closing(ExitStack()) as stack:
            engine, _ = stack.enter_context(open_file(star, read_only=read_only))
            self._configure(engine)
            yield engine.local

    def _configure(self, engine: Engine) -> None:
        for name, value in self.connection_config.items():
            assignment = sql("$name = $value", name=name, value=constant(value))
            engine.run(exp.Set(expressions=[exp.SetItem(this=assignment)]))


class TrinoWarehouseResource(dg.ConfigurableResource["TrinoWarehouseResource"]):
    """A schema on Trino. What is left out comes from the model, and secrets from the environment."""

    host: str | None = None
    port: int | None = None
    catalog: str | None = None
    schema_name: str | None = None
    staging_catalog: str | None = None
    staging_location: str | None = None
    user: str | None = None
    tls: bool | None = None
    ca_bundle: str | None = None
    auth: str | None = None

    def place(self, star: Star) -> Star:
        declared = star.model.warehouse
        settings: dict[str, Any] = declared.model_dump() if isinstance(declared, TrinoWarehouse) else {}
        for name, value in self.model_dump(exclude_none=True).items():
            section = settings.setdefault("staging", {}) if name.startswith("staging_") else settings
            section[name.removeprefix("staging_")] = value
        try:
            return star.kept_in(TrinoWarehouse.model_validate(settings))
        except ValidationError as error:
            # Pydantic's own message repeats the values, and a mistaken host may hold a password.
            faults = (f"{'_'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            raise ModelError(f"TrinoWarehouseResource: {'; '.join(faults)}") from None

    @contextmanager
    def open(self, star: Star, *, read_only: bool = False) -> Iterator[Warehouse]:
        with open_warehouse(self.place(star), read_only=read_only) as warehouse:
            yield warehouse


WarehouseResource = DuckDBWarehouseResource | TrinoWarehouseResource


def as_declared(star: Star) -> WarehouseResource:
    if isinstance(star.model.warehouse, TrinoWarehouse):
        return TrinoWarehouseResource()
    return DuckDBWarehouseResource(database=str(warehouse_path(star)))
