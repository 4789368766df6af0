"""Discarded and rejected rows go through the current model again, and keep their place in delivery order."""

from collections.abc import Collection
from functools import partial

from lateetl_assets.audit.execution import Run
from lateetl_assets.loading.replaying import STATES, Replay
from lateetl_assets.loading.results import LoadResult, TableResult
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import StarTable
from lateetl_assets.operations.loader import Loader, choose_tables, loader_for
from lateetl_assets.warehouse.opening import open_warehouse


def replay(
    star: Star,
    *,
    tables: Collection[str] | None = None,
    states: Collection[str] = STATES,
    run: Run | None = None,
) -> LoadResult:
    chosen = choose_tables(star, tables)
    with open_warehouse(star) as warehouse:
        return replay_tables(loader_for(warehouse, run or Run("replay")), chosen, states)


def replay_tables(
    loader: Loader, tables: Collection[StarTable], states: Collection[str] = STATES
) -> LoadResult:
    loader.begin_work()
    results = {table.name: loader.attempt(table, partial(_replay, loader, states)) for table in tables}
    return loader.finish(LoadResult(loader.run.id, results))


def _replay(loader: Loader, states: Collection[str], table: StarTable) -> TableResult:
    return Replay(table, loader.intake, loader.ledger, loader.execution(table), states).carry_out()
