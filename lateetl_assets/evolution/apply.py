"""Bringing the warehouse into line with the model, in one transaction.

Tables get their new columns here. What follows from them is worked out by each table's next load.
"""

import logging
from contextlib import ExitStack
from dataclasses import replace

from lateetl_assets.audit.absences import ABSENCES, REPEATS
from lateetl_assets.audit.execution import Execution, Run
from lateetl_assets.audit.expectations import RESULTS
from lateetl_assets.audit.ledger import RECEIPTS, SET_ASIDE
from lateetl_assets.changes.replaced import Past, first_change_key
from lateetl_assets.dimensions.calendar import cover_dates_again, days_table
from lateetl_assets.errors import ModelError
from lateetl_assets.evolution.backfill import Backfill
from lateetl_assets.evolution.diff import TableChange, profile_layout
from lateetl_assets.evolution.pasts import CarriedPast, keep_what_is_emptied
from lateetl_assets.evolution.plan import Consent, Plan, make_plan
from lateetl_assets.evolution.removed_codes import mark_removed_codes
from lateetl_assets.evolution.reshaping import carried_over
from lateetl_assets.intake.intake import Intake
from lateetl_assets.schema.applied import remember_model
from lateetl_assets.schema.tables import TableDefinition, table_definitions
from lateetl_assets.schema.views import views
from lateetl_assets.version import __version__
from lateetl_assets.warehouse.migrations import FORMAT_VERSION
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import Sql, select, sql, text
from lateetl_assets.warehouse.state import TableState

log = logging.getLogger(__name__)

_TO_LOSE = "To lose them, run `lateetl migrate`"


def is_in_line(warehouse: Warehouse) -> bool:
    """Another release may define the views differently."""
    state = warehouse.state
    return (state.get("model version"), state.get("code version")) == (warehouse.star.version, __version__)


def checked_plan(warehouse: Warehouse, consent: Consent | None = None) -> Plan:
    plan = make_plan(warehouse, consent or Consent())
    losses = [] if consent else [replace(each, text=f"{each.text}. {_TO_LOSE}") for each in plan.losses]
    if refusals := [*plan.refusals, *losses]:
        lines = "".join(f"\n  {refusal}" for refusal in refusals)
        raise ModelError(f"the model does not fit the warehouse, so nothing was changed{lines}")
    return plan


def apply_plan(plan: Plan, warehouse: Warehouse, run: Run, intake: Intake) -> None:
    execution = Execution(warehouse, run, "", "model")
    with ExitStack() as stack:
        backfills = {
            name: Backfill(change, execution, intake, stack)
            for name, change in plan.changes.items()
            if change.needs_backfill
        }
        with warehouse.transaction():
            _Migration(plan, backfills, execution).carry_out()
    for name, backfill in backfills.items():
        for warning in dict.fromkeys(backfill.warnings):
            log.warning("%s: %s", name, warning)


class _Migration:
    def __init__(self, plan: Plan, backfills: dict[str, Backfill], execution: Execution) -> None:
        self.plan, self.backfills, self.execution = plan, backfills, execution
        self.engine, self.state, self.star = execution.engine, execution.state, execution.warehouse.star
        self.old = {each.name: each for each in table_definitions(plan.applied)} if plan.applied else {}
        self.new = {each.name: each for each in table_definitions(self.star, execution.key)}

    def carry_out(self) -> None:
        existing = {name.lower() for name in self.engine.columns()}
        for name in self.state.get("views", []):
            if name.lower() in existing:
                self.engine.drop_view(name)
        if self.plan.applied:
            keep_what_is_emptied(self.plan.applied, self._starting_afresh(), self.execution)
        # A fact recalls its natural keys from the old dimensions, so those are the last to change or go.
        last = {each.table for each in self.plan.applied.dimensions.values()} if self.plan.applied else set()
        self._replace_tables([name for name in self.old | self.new if name not in last])
        changes = self.plan.changes
        for name in (name for name in changes if name in self.star.facts):
            self._reshape(changes[name])
        self._replace_tables(sorted(last))
        for name in (name for name in changes if name in self.star.dimensions):
            self._reshape(changes[name])
        if self.old and days_table(self.star) not in self.old:
            cover_dates_again(self.execution)
        for name in sorted(self.plan.dropped):
            self._clear_ledger(name)
        self._conclude()

    def _replace_tables(self, names: list[str]) -> None:
        """Drop the tables that go, create those that come, and do both for those that start afresh."""
        afresh = self._starting_afresh()
        for name in names:
            if name in self.old and (name in afresh or name not in self.new):
                self.engine.drop_table(name)
        staying = [self.new[name] for name in names if name in self.new]
        created = [table for table in staying if table.name in afresh or table.name not in self.old]
        for table in created:
            self.engine.create_table(table.name, table.columns, by_date=table.by_date)
        # A table's first rows may be traced into another, so all are made first.
        for table in staying:
            if table in created:
                self.engine.insert_values(table.name, table.columns, table.first_rows)
            elif table.name in self._entry_lists() and table.columns != self.old[table.name].columns:
                columns = carried_over(self.old[table.name].columns, table.columns)
                self._rewrite(table, select(columns, table.name))

    def _starting_afresh(self) -> set[str]:
        names = {name for name, table in self.old.items() if table.owner in self.plan.dropped}
        before = self.plan.applied.dimensions if self.plan.applied else {}
        for name, new in self.star.dimensions.items():
            if name in before and profile_layout(before[name]) != profile_layout(new):
                names |= {new.profiles, new.profile_spans}
        return names

    def _entry_lists(self) -> set[str]:
        return {dimension.entry_lists for dimension in self.star.grouped}

    def _reshape(self, change: TableChange) -> None:
        self._rename_sources(change)
        past = Past.of(change.new)
        for name, rows in change.rewrites(lambda: self._filled(change), self.execution):
            if name == past.present:
                rows = CarriedPast(change.old, change.new, change.carried, self.execution).replace_with(rows)
            self._rewrite(self.new[name], rows)
        self._leave_to_next_load(change)

    def _filled(self, change: TableChange) -> Sql:
        rows, backfill = change.converted_rows(), self.backfills.get(change.new.name)
        return backfill.applied_to(rows, self.new[change.new.stored].columns) if backfill else rows

    def _rename_sources(self, change: TableChange) -> None:
        """A table in the warehouse has its source's name for a path."""
        renaming = """
            UPDATE $receipts SET source = $new, home = CASE WHEN home = $old THEN $new ELSE home END
            WHERE table_name = $table AND source = $old
        """
        for old, new in change.renamed_sources.items():
            names = {"old": text(old), "new": text(new), "table": text(change.new.name)}
            self.engine.run(sql(renaming, receipts=RECEIPTS, **names))

    def _leave_to_next_load(self, change: TableChange) -> None:
        state, backfill = replace(change.state), self.backfills.get(change.new.name)
        has_set_aside = bool(backfill and backfill.has_set_aside)
        has_other_codes = mark_removed_codes(change, self.star, self.engine)
        state.needs_rebuild |= has_other_codes or change.needs_rebuild or has_set_aside
        state.is_doubted |= change.compares_differently
        # A cursor has passed rows that the old filter left out.
        anew = {each.new.source_name for each in change.readings if each.has_other_filter}
        state.bookmarks = {
            name: own | {"mark": None} if name in anew else own for name, own in state.bookmarks.items()
        }
        if change.needs_replay:
            state.replay_before = self.execution.key
        self.state.put(change.new.name, state)

    def _rewrite(self, table: TableDefinition, rows: Sql) -> None:
        self.engine.rewrite_table(table.name, table.columns, rows, by_date=table.by_date)
        self.engine.insert_values(table.name, table.columns, table.first_rows)

    def _clear_ledger(self, name: str) -> None:
        """With no receipts, its files are new again. A retracted one stays retracted."""
        self.state.put(name, TableState())
        for table in (RECEIPTS, SET_ASIDE, ABSENCES, REPEATS, RESULTS):
            kept = sql("status = 'retracted'") if table == RECEIPTS else False
            doomed = "DELETE FROM $table WHERE table_name = $name AND NOT $kept"
            self.engine.run(sql(doomed, table=table, name=text(name), kept=kept))

    def _conclude(self) -> None:
        public = views(self.star, first_change_key(self.state))
        for name, query in public.items():
            self.engine.create_view(name, query)
        self.execution.record()
        remember_model(self.execution.warehouse)
        self.state.set("views", [*public])
        self.state.set("format", FORMAT_VERSION)
        self.state.set("code version", __version__)
