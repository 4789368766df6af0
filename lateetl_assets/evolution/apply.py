"""Bringing the warehouse into line with the model, in one transaction.

Tables get their new columns here. What follows from them is worked out by each table's next load.
"""

import logging
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import replace

from lateetl_assets.audit.execution import Execution, Run
from lateetl_assets.audit.expectations import RESULTS
from lateetl_assets.audit.ledger import GONE, MOVES, RECEIPTS, SET_ASIDE, Ledger
from lateetl_assets.errors import ModelError
from lateetl_assets.evolution.backfill import Rereading
from lateetl_assets.evolution.diff import TableChange, profile_layout
from lateetl_assets.evolution.plan import Plan, make_plan
from lateetl_assets.evolution.removed_codes import mark_unlisted
from lateetl_assets.evolution.reshaping import (
    carried_over,
    converted_rows,
    finished_facts,
    finished_records,
    reshaped_versions,
)
from lateetl_assets.intake.intake import Intake
from lateetl_assets.model.tables import DimensionTable, FactTable
from lateetl_assets.schema.applied import remember_model
from lateetl_assets.schema.tables import TableDefinition, table_definitions
from lateetl_assets.schema.views import views
from lateetl_assets.version import __version__
from lateetl_assets.warehouse.opening import FORMAT_VERSION, Warehouse
from lateetl_assets.warehouse.sql import Sql, select, sql, text
from lateetl_assets.warehouse.state import TableState

log = logging.getLogger(__name__)


def is_in_line(warehouse: Warehouse) -> bool:
    """Another release may define the views differently."""
    state = warehouse.state
    return (state.get("model version"), state.get("code version")) == (warehouse.star.version, __version__)


def checked_plan(warehouse: Warehouse, drop: Collection[str] = ()) -> Plan:
    plan = make_plan(warehouse, drop)
    if plan.refusals:
        lines = "".join(f"\n  {refusal}" for refusal in plan.refusals)
        raise ModelError(f"the model does not fit the warehouse, so nothing was changed{lines}")
    return plan


def apply_plan(plan: Plan, warehouse: Warehouse, run: Run, intake: Intake) -> None:
    with ExitStack() as stack:
        rereadings = {
            name: Rereading(change, Ledger(warehouse.engine), intake, stack)
            for name, change in plan.changes.items()
            if change.reread and change.state.received
        }
        with warehouse.transaction():
            _Migration(plan, rereadings, Execution(warehouse, run, "", "model")).carry_out()
    for name, rereading in rereadings.items():
        for warning in rereading.warnings:
            log.warning("%s: %s", name, warning)


class _Migration:
    def __init__(self, plan: Plan, rereadings: dict[str, Rereading], execution: Execution) -> None:
        self.plan, self.rereadings, self.execution = plan, rereadings, execution
        self.engine, self.state, self.star = execution.engine, execution.state, execution.warehouse.star
        self.old = {each.name: each for each in table_definitions(plan.applied)} if plan.applied else {}
        self.new = {each.name: each for each in table_definitions(self.star, execution.key)}

    def carry_out(self) -> None:
        existing = {name.lower() for name in self.engine.columns()}
        for name in self.state.get("views", []):
            if name.lower() in existing:
                self.engine.drop_view(name)
        # A fact recalls its natural keys from the old dimensions, so those are the last to change or go.
        last = {each.table for each in self.plan.applied.dimensions.values()} if self.plan.applied else set()
        self._replace_tables([name for name in self.old | self.new if name not in last])
        for change in self.plan.changes.values():
            if isinstance(change.new, FactTable):
                self._reshape_fact(change, change.new)
        self._replace_tables(sorted(last))
        for change in self.plan.changes.values():
            if isinstance(change.new, DimensionTable):
                self._reshape_dimension(change, change.new)
            if mark_unlisted(change, self.star, self.engine) or change.needs_rebuild:
                self.state.put(change.new.name, replace(change.state, needs_rebuild=True))
        for name in sorted(self.plan.dropped):
            self._clear_ledger(name)
        self._conclude()

    def _replace_tables(self, names: list[str]) -> None:
        """Drop the tables that go, create those that come, and do both for those that start afresh."""
        afresh = self._starting_afresh()
        for name in names:
            if name in self.old and (name in afresh or name not in self.new):
                self.engine.drop_table(name)
        for table in (self.new[name] for name in names if name in self.new):
            if table.name in afresh or table.name not in self.old:
                self.engine.create_table(table.name, table.columns, by_date=table.by_date)
                self.engine.insert_values(table.name, table.columns, table.first_rows)
            elif table.name in self._entry_lists() and table.columns != self.old[table.name].columns:
                columns = carried_over(self.old[table.name].columns, table.columns)
                self._rewrite(table, select(columns, table.name))

    def _starting_afresh(self) -> set[str]:
        names = {name for name, table in self.old.items() if table.owner in self.plan.dropped}
        for change in self.plan.changes.values():
            old, new = change.old, change.new
            if isinstance(new, DimensionTable) and profile_layout(old) != profile_layout(new):
                names |= {new.profiles, new.profile_spans}
        return names

    def _entry_lists(self) -> set[str]:
        return {dimension.entry_lists for dimension in self.star.grouped}

    def _reshape_fact(self, change: TableChange, fact: FactTable) -> None:
        old = change.old
        assert isinstance(old, FactTable)
        has_same_layout = (old.columns, [*old.recoverable]) == (fact.columns, [*fact.recoverable])
        has_same_profiles = [profile_layout(each.target) for each in old.profiled] == [
            profile_layout(each.target) for each in fact.profiled
        ]
        if change.new_lookups or not (has_same_layout and has_same_profiles):
            self._rewrite(self.new[fact.rows], finished_facts(change, self._filled(change)))

    def _reshape_dimension(self, change: TableChange, dimension: DimensionTable) -> None:
        if not change.needs_rebuild:
            return
        self._rewrite(self.new[dimension.records], finished_records(change, self._filled(change)))
        self._rewrite(self.new[dimension.table], reshaped_versions(change))
        if rereading := self.rereadings.get(dimension.name):
            rereading.redo_snapshots(self.execution)

    def _filled(self, change: TableChange) -> Sql:
        rows, rereading = converted_rows(change), self.rereadings.get(change.new.name)
        return rereading.filled(rows, self.execution) if rereading else rows

    def _rewrite(self, table: TableDefinition, rows: Sql) -> None:
        self.engine.rewrite_table(table.name, table.columns, rows, by_date=table.by_date)
        self.engine.insert_values(table.name, table.columns, table.first_rows)

    def _clear_ledger(self, name: str) -> None:
        """With no receipts, its files are new again. A retracted one stays retracted."""
        self.state.put(name, TableState())
        for table in (RECEIPTS, SET_ASIDE, GONE, MOVES, RESULTS):
            kept = sql("status = 'retracted'") if table == RECEIPTS else False
            doomed = "DELETE FROM $table WHERE table_name = $name AND NOT $kept"
            self.engine.run(sql(doomed, table=table, name=text(name), kept=kept))

    def _conclude(self) -> None:
        public = views(self.star)
        for name, query in public.items():
            self.engine.create_view(name, query)
        self.execution.record()
        remember_model(self.execution.warehouse)
        self.state.set("views", [*public])
        self.state.set("format", FORMAT_VERSION)
        self.state.set("code version", __version__)
