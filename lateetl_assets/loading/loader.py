"""A load: each table in turn, dimensions first. The command line and the Dagster assets both come here."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from lateetl_assets.audit.execution import Execution, Run
from lateetl_assets.audit.ledger import Ledger
from lateetl_assets.errors import LateEtlError, UsageError
from lateetl_assets.intake.intake import Intake
from lateetl_assets.loading.inbox import Accept, Inbox
from lateetl_assets.loading.results import LoadResult, Refusal, TableResult
from lateetl_assets.loading.schema import ensure_schema
from lateetl_assets.loading.sweep import sweep
from lateetl_assets.loading.table_load import ChangedWhileRead, load_table
from lateetl_assets.model.base import choices
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import StarTable
from lateetl_assets.warehouse.opening import Warehouse, open_warehouse


def accept_all(*_: object) -> bool:
    return True


def load(
    star: Star,
    *,
    tables: Collection[str] | None = None,
    run: Run | None = None,
    frames: Mapping[str, object] | None = None,
    accept: Accept = accept_all,
    on_table: Callable[[StarTable], None] = lambda _: None,
) -> LoadResult:
    """Load whatever is new into some tables, or all. `on_table` hears of each before it starts."""
    chosen = choose_tables(star, tables)
    with open_warehouse(star) as warehouse:
        return Loader(warehouse, run or Run(), frames).load(chosen, accept, on_table)


def choose_tables(star: Star, names: Collection[str] | None) -> list[StarTable]:
    for name in names or ():
        if name not in star.tables:
            raise UsageError(f"{name!r} is not a dimension or a fact. {choices(name, star.tables)}")
    return [table for name, table in star.tables.items() if names is None or name in names]


class Loader:
    """Carries out operations on an open warehouse, once it has been brought into line with the model."""

    def __init__(self, warehouse: Warehouse, run: Run, frames: Mapping[str, object] | None = None) -> None:
        ensure_schema(warehouse, run)
        self.warehouse, self.run = warehouse, run
        self.intake = Intake(warehouse.engine, warehouse.star.landing, frames)
        self.ledger = Ledger(warehouse.engine)

    def load(
        self,
        tables: Collection[StarTable],
        accept: Accept = accept_all,
        on_table: Callable[[StarTable], None] = lambda _: None,
    ) -> LoadResult:
        result = LoadResult(self.run.id)
        for table in tables:
            on_table(table)
            result.tables[table.name] = self.attempt(table, lambda each: self._load(each, accept))
        sweep(self.warehouse)
        return result

    def execution(self, table: StarTable) -> Execution:
        return Execution(self.warehouse, self.run, table.name, table.table)

    def attempt(self, table: StarTable, operation: Callable[[StarTable], TableResult]) -> TableResult:
        """Carry out an operation on one table. If it fails, that is recorded, and other tables may go on."""
        before = self.warehouse.state.of(table.name)
        try:
            obstacle = self.obstacle(table)
            result = TableResult(table.name, "waiting", obstacle) if obstacle else operation(table)
        except LateEtlError as error:
            result = TableResult(table.name, "failed", str(error))
            self._record_failure(table, str(error))
        after = self.warehouse.state.of(table.name)
        result.changed = after.changed_key != before.changed_key
        result.totals_before, result.totals = before.totals, after.totals
        result.refusals = [Refusal(*each) for each in self.ledger.refusals(table.name).items()]
        return result

    def obstacle(self, table: StarTable) -> str | None:
        """Against a dimension that is known to be incomplete, policies would hit the wrong rows."""
        for needed in table.inputs:
            if refusals := self.ledger.refusals(needed.name):
                return f"{needed.name} has a refused file, {next(iter(refusals))}"
            if self.warehouse.state.of(needed.name).failure:
                return f"the last load of {needed.name} failed"
            if obstacle := self.obstacle(needed):
                return obstacle
        return None

    def _load(self, table: StarTable, accept: Accept) -> TableResult:
        unsteady: set[str] = set()
        while True:
            inbox, execution = Inbox(table, self.ledger, self.intake, self.run, accept), self.execution(table)
            inbox.refuse(unsteady, "it changed while it was being read. The next load tries it again")
            try:
                result = load_table(table, inbox, self.intake, self.ledger, execution)
            except ChangedWhileRead as changed:
                unsteady.update(changed.paths)
                self.ledger = Ledger(self.warehouse.engine)
            else:
                return replace(result, counts=dict(+execution.counts))

    def _record_failure(self, table: StarTable, error: str) -> None:
        self.ledger = Ledger(self.warehouse.engine)
        with self.warehouse.transaction():
            execution = self.execution(table)
            execution.record(error)
            self.warehouse.state.put(table.name, replace(execution.table_state, failure=error))
