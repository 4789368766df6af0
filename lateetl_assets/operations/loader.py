"""A load: each table in turn, dimensions first. The command line and the Dagster assets both come here."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial

from lateetl_assets.audit.execution import Execution, Run
from lateetl_assets.audit.ledger import Ledger
from lateetl_assets.changes.tracing import tracing
from lateetl_assets.errors import LateEtlError, UsageError, WarehouseError
from lateetl_assets.evolution.apply import apply_plan, checked_plan, is_in_line
from lateetl_assets.evolution.plan import Consent, Step
from lateetl_assets.intake.contract import Landed
from lateetl_assets.loading.discovery import Accept, Inbox
from lateetl_assets.loading.landing import warn_of_untaken_files
from lateetl_assets.loading.replaying import Replay
from lateetl_assets.loading.results import LoadResult, Refusal, TableResult
from lateetl_assets.loading.table_load import ChangedWhileRead, has_upkeep, load_table
from lateetl_assets.model.base import choices
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import StarTable
from lateetl_assets.operations.forgetting.forgotten import ForgetfulIntake
from lateetl_assets.operations.forgetting.merged_members import warn_of_later_aliases
from lateetl_assets.operations.forgetting.redaction import NEEDS_PURGE, blank_new_aliases
from lateetl_assets.operations.publish import keep_copies_current
from lateetl_assets.operations.sweep import sweep
from lateetl_assets.operations.unfinished import note_end, note_start, unfinished_run
from lateetl_assets.publishing.copies import recall_copies
from lateetl_assets.schema.tables import table_definitions
from lateetl_assets.warehouse.duckdb.engine import translated_errors
from lateetl_assets.warehouse.opening import Warehouse, open_warehouse
from lateetl_assets.warehouse.scratch import remove_abandoned_scratch

log = logging.getLogger(__name__)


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
        return loader_for(warehouse, run or Run(), frames).load(chosen, accept, on_table)


def loader_for(warehouse: Warehouse, run: Run, frames: Mapping[str, object] | None = None) -> "Loader":
    loader = Loader(warehouse, run, frames)
    loader.follow_model()
    return loader


def choose_tables(star: Star, names: Collection[str] | None) -> list[StarTable]:
    for name in names or ():
        if name not in star.tables:
            raise UsageError(f"{name!r} is not a dimension or a fact. {choices(name, star.tables)}")
    return [table for name, table in star.tables.items() if names is None or name in names]


class Loader:
    """Carries out operations on an open warehouse. `loader_for` gives one that is ready to."""

    def __init__(self, warehouse: Warehouse, run: Run, frames: Mapping[str, object] | None = None) -> None:
        self.warehouse, self.run = warehouse, run
        self.intake = ForgetfulIntake(warehouse, frames)
        self._is_working = False
        warehouse.watch = partial(tracing, warehouse, run)

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.warehouse.engine)

    def follow_model(self, consent: Consent | None = None) -> list[Step]:
        """Bring the warehouse into line with the model. Without `consent`, that may lose nothing."""
        if is_in_line(self.warehouse) and not (consent and consent.drop):
            return []
        plan, is_new = checked_plan(self.warehouse, consent), self.warehouse.is_new
        if not is_new:
            self.begin_work()
        with self.noting_failure():
            apply_plan(plan, self.warehouse, self.run, self.intake)
        return [] if is_new else plan.steps

    def load(
        self,
        tables: Collection[StarTable],
        accept: Accept = accept_all,
        on_table: Callable[[StarTable], None] = lambda _: None,
    ) -> LoadResult:
        result = LoadResult(self.run.id)
        warn_of_untaken_files(self.warehouse.star)
        for table in tables:
            on_table(table)
            result.tables[table.name] = self.attempt(table, lambda each: self._load(each, accept))
        return self.finish(result)

    def execution(self, table: StarTable) -> Execution:
        return Execution(self.warehouse, self.run, table.name, table.table)

    def attempt(self, table: StarTable, operation: Callable[[StarTable], TableResult]) -> TableResult:
        """Carry out an operation on one table. If it fails, that is recorded, and other tables may go on."""
        before = self.warehouse.state.of(table.name)
        try:
            obstacle = self.warehouse.state.obstacle(table)
            with translated_errors():
                result = TableResult(table.name, "waiting", obstacle) if obstacle else operation(table)
        except LateEtlError as error:
            result = TableResult(table.name, "failed", str(error))
            self._record_failure(table, error)
        after = self.warehouse.state.of(table.name)
        result.changed = after.changed_key != before.changed_key
        result.totals_before, result.totals = before.totals, after.totals
        result.refusals = [Refusal(*each) for each in self.ledger.refusals(table.name).items()]
        return result

    def begin_work(self) -> None:
        """Call this before an execution is made. A run that finds nothing to do writes nothing."""
        if not self._is_working:
            note_start(self.warehouse, self.run)
            self._is_working = True

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        """For work that is not one table's, and whose failure ends the run."""
        try:
            yield
        except LateEtlError as error:
            with suppress(WarehouseError):
                if self._is_working:
                    note_end(self.warehouse, self.run, str(error))
            raise

    def finish(self, result: LoadResult) -> LoadResult:
        """End the run: clean up and publish. If that fails, the result still shows what was committed."""
        self.intake.close()
        try:
            self._clean_up()
            result.failed_checks = self.run.failed_checks(self.warehouse, self.run.now)
            keep_copies_current(self.warehouse, result)
        except LateEtlError as error:
            result.failure = str(error)
            log.error("%s", error)
        for name, table in result.tables.items():
            table.totals = self.warehouse.state.of(name).totals
        return result

    def _clean_up(self) -> None:
        warehouse = self.warehouse
        remove_abandoned_scratch()
        if unfinished_run(warehouse):
            self.begin_work()
        with self.noting_failure():
            if self._is_working:
                blank_new_aliases(warehouse)
                warn_of_later_aliases(warehouse)
            sweep(warehouse)
            if warehouse.state.get(NEEDS_PURGE):
                warehouse.engine.purge(each.name for each in table_definitions(warehouse.star))
                with warehouse.transaction():
                    recall_copies(warehouse)
                    warehouse.state.set(NEEDS_PURGE, False)
        if self._is_working:
            note_end(warehouse, self.run)
            self._is_working = False

    def _load(self, table: StarTable, accept: Accept) -> TableResult:
        result, examined, unsteady = self._replay_for_model(table), set[str](), set[str]()

        def is_due(feed: Feed, landed: Landed) -> bool:
            return landed.path not in examined and accept(feed, landed)

        while True:
            inbox = Inbox(table, self.ledger, self.intake, self.execution(table), is_due)
            inbox.refuse(unsteady, "it changed while it was being read. The next load tries it again")
            try:
                result = result.followed_by(self._take(table, inbox))
            except ChangedWhileRead as changed:
                unsteady.update(changed.paths)
                self.ledger = Ledger(self.warehouse.engine)
                continue
            if not inbox.has_more:
                return result
            examined |= inbox.examined

    def _replay_for_model(self, table: StarTable) -> TableResult:
        if self.warehouse.state.of(table.name).replay_before is None:
            return TableResult(table.name)
        self.begin_work()
        execution = Execution(self.warehouse, replace(self.run, operation="migrate"), table.name, table.table)
        return Replay(table, self.intake, self.ledger, execution).carry_out()

    def _take(self, table: StarTable, inbox: Inbox) -> TableResult:
        if inbox.deliveries or has_upkeep(table, self.execution(table)):
            self.begin_work()
        execution = self.execution(table)
        result = load_table(table, inbox, self.intake, self.ledger, execution)
        return replace(result, counts=dict(+execution.counts))

    def _record_failure(self, table: StarTable, error: LateEtlError) -> None:
        try:
            self.ledger = Ledger(self.warehouse.engine)
            with self.warehouse.transaction():
                execution = self.execution(table)
                execution.record(str(error))
                self.warehouse.state.put(table.name, replace(execution.table_state, failure=str(error)))
        except WarehouseError:
            # With the disk full, say, nothing more can be written. The next run records this one as stopped.
            raise WarehouseError(f"the load of {table.name} failed, and was rolled back: {error}") from error
