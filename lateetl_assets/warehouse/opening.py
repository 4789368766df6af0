"""Opening the warehouse that a model names."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
from filelock import FileLock

from lateetl_assets.errors import WarehouseError
from lateetl_assets.model.star import Star
from lateetl_assets.warehouse.duckdb_engine import DuckDBEngine, connect
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.state import STATE, State

FORMAT_VERSION = 1


@dataclass
class Warehouse:
    """An open warehouse. While it is open for writing, no other load can run."""

    star: Star
    engine: Engine
    state: State

    @classmethod
    def on(cls, star: Star, engine: Engine) -> "Warehouse":
        state = State(engine, exists=STATE in engine.columns())
        if (found := state.get("format", FORMAT_VERSION)) > FORMAT_VERSION:
            raise WarehouseError(
                f"the warehouse has format {found}, and this lateetl knows up to {FORMAT_VERSION}. Upgrade it"
            )
        return cls(star, engine, state)

    @property
    def is_new(self) -> bool:
        return self.state.get("format") is None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit rows and state together, or neither."""
        was_new = self.is_new
        try:
            with self.engine.transaction():
                yield
                self.state.save()
        except Exception:
            self.state = State(self.engine, exists=not was_new)
            raise


@contextmanager
def open_warehouse(star: Star, *, read_only: bool = False) -> Iterator[Warehouse]:
    assert isinstance(star.model.warehouse, Path)
    path = star.folder / star.model.warehouse.expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        try:
            # Reading a warehouse that does not exist yet finds it empty, and does not create it.
            exists = path.exists() or not read_only
            connection = connect(
                path if exists else None, read_only=read_only and exists, memory_limit=star.model.memory_limit
            )
        except duckdb.Error as error:
            raise WarehouseError(f"cannot open {path}: {error}") from error
        with closing(DuckDBEngine(connection)) as engine:
            yield Warehouse.on(star, engine)
