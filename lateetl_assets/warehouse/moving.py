"""Opening a DuckDB file together with the warehouse on Trino that it is to be copied into."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lateetl_assets.errors import UsageError
from lateetl_assets.model.star import Star
from lateetl_assets.model.warehouse import TrinoWarehouse
from lateetl_assets.warehouse.opening import Warehouse, open_warehouse


@contextmanager
def open_for_move(star: Star, file: Path) -> Iterator[tuple[Warehouse, Warehouse]]:
    """Gives the file, and the model's warehouse, whose engine can read the file through `from_local`."""
    if not isinstance(star.model.warehouse, TrinoWarehouse):
        raise UsageError("first change the model's `warehouse` to the Trino catalog and schema to move to")
    if not file.is_file():
        raise UsageError(f"{file} is not a file. Name the DuckDB warehouse to move")
    with open_warehouse(star.kept_in(file.resolve()), read_only=True) as source:
        if source.is_new:
            raise UsageError(f"lateetl has loaded nothing into {file}")
        with open_warehouse(star) as target:
            target.engine.local = source.engine.local
            yield source, target
