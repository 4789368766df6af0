"""Changing what some tables have stored, and all that follows from it, in one transaction."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from lateetl_assets.audit.execution import Execution
from lateetl_assets.errors import LateEtlError
from lateetl_assets.loading.results import LoadResult, TableResult
from lateetl_assets.loading.table_load import conclude, has_upkeep
from lateetl_assets.model.tables import StarTable
from lateetl_assets.operations.loader import Loader

# Changes a table's received rows, and tells the execution which it has touched.
Amendment = Callable[[Execution], None]


def amend(loader: Loader, amendments: Mapping[str, Amendment], clean_up: Callable[[], None]) -> LoadResult:
    warehouse, result = loader.warehouse, LoadResult(loader.run.id)
    affected = [table for table in warehouse.star.tables.values() if _depends_on(table, amendments)]
    for table in affected:
        if obstacle := warehouse.state.obstacle(table):
            raise LateEtlError(f"nothing was changed, because {obstacle}. Mend that and load first")
    before = {table.name: warehouse.state.of(table.name).totals for table in affected}
    loader.begin_work()
    with loader.noting_failure(), warehouse.transaction():
        for table in affected:
            outcome = _follow(table, amendments.get(table.name), loader)
            result.tables[table.name] = replace(outcome, totals_before=before[table.name])
        clean_up()
    return loader.finish(result)


def _follow(table: StarTable, amendment: Amendment | None, loader: Loader) -> TableResult:
    execution = loader.execution(table)
    if amendment:
        amendment(execution)
    has_work = amendment is not None or has_upkeep(table, execution)
    if not (has_work and conclude(table, loader.ledger, execution, has_news=amendment is not None)):
        return TableResult(table.name)
    changed = execution.table_state.changed_key == execution.key
    return TableResult(table.name, "loaded", changed=changed, counts=dict(+execution.counts))


def _depends_on(table: StarTable, names: Mapping[str, object]) -> bool:
    return table.name in names or any(_depends_on(each, names) for each in table.inputs)
