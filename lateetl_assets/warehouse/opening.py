"""Opening the warehouse that a model names."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace

from lateetl_assets.errors import WarehouseError
from lateetl_assets.model.star import Star
from lateetl_assets.model.warehouse import TrinoWarehouse
from lateetl_assets.warehouse.duckdb.file import open_file
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.holder import Holder
from lateetl_assets.warehouse.migrations import FORMAT_VERSION, upgrade
from lateetl_assets.warehouse.state import STATE, State


@dataclass
class Warehouse:
    """An open warehouse. While it is open for writing, no other load can run."""

    star: Star
    engine: Engine
    state: State
    # The load that had the warehouse at a glance. Only `state` can then be read, as last committed.
    busy_with: str | None = None
    # Encloses the work of each transaction. A loader sets it, to trace what the work changes.
    watch: Callable[[], AbstractContextManager[None]] = nullcontext

    @classmethod
    def on(cls, star: Star, engine: Engine) -> "Warehouse":
        state = _committed_state(engine)
        if (found := state.get("format", FORMAT_VERSION)) > FORMAT_VERSION:
            raise WarehouseError(
                f"the warehouse has format {found}, and this lateetl knows up to {FORMAT_VERSION}. Upgrade it"
            )
        warehouse = cls(star, engine, state)
        # A glance at a busy warehouse has only its state.
        if found < FORMAT_VERSION and engine.has_table("lateetl_receipts"):
            with warehouse.transaction():
                upgrade(engine, warehouse.state)
        return warehouse

    @property
    def is_new(self) -> bool:
        return self.state.get("format") is None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit rows and state together, or neither."""
        before = self.state.copy()
        try:
            with self.engine.transaction():
                with self.watch():
                    yield
                self.state.save()
        except BaseException:
            # A commit that seemed to fail may have gone through, so the database has the last word,
            # if it can still be read.
            self.state = before
            with suppress(WarehouseError):
                self.state = _committed_state(self.engine)
            raise


@contextmanager
def open_warehouse(star: Star, *, read_only: bool = False) -> Iterator[Warehouse]:
    if isinstance(star.model.warehouse, TrinoWarehouse):
        from lateetl_assets.warehouse.trino.opening import open_trino

        with open_trino(star, read_only) as cluster:
            yield Warehouse.on(star, cluster)
    else:
        with open_file(star, read_only=read_only) as (engine, _):
            yield Warehouse.on(star, engine)


@contextmanager
def glance_at_warehouse(star: Star) -> Iterator[Warehouse]:
    """Open for reading without waiting for a load. If one is running, `busy_with` names it."""
    opening: AbstractContextManager[tuple[Engine, Holder | None]]
    if isinstance(star.model.warehouse, TrinoWarehouse):
        from lateetl_assets.warehouse.trino.opening import glance_at_trino

        opening = glance_at_trino(star)
    else:
        opening = open_file(star, read_only=True, or_last_state=True)
    with opening as (engine, holder):
        yield replace(Warehouse.on(star, engine), busy_with=str(holder) if holder else None)


def _committed_state(engine: Engine) -> State:
    return State(engine, exists=engine.has_table(STATE))
