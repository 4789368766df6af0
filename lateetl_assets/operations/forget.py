"""Forgetting a member: its attributes go from everywhere, and its key and its facts stay."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from lateetl_assets.audit.execution import AUDIT, Execution, Run
from lateetl_assets.audit.expectations import RESULTS
from lateetl_assets.errors import UsageError
from lateetl_assets.loading.results import LoadResult
from lateetl_assets.model.base import choices
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import StarTable
from lateetl_assets.operations.amending import amend
from lateetl_assets.operations.forgetting.merged_members import other_keys
from lateetl_assets.operations.forgetting.personal_data import locations
from lateetl_assets.operations.forgetting.redaction import (
    NEEDS_PURGE,
    Redaction,
    blank_companions,
    blank_records,
    blank_unrecorded_versions,
)
from lateetl_assets.operations.forgetting.subjects import Request, subjects_of
from lateetl_assets.operations.leftovers import drop_unused_profiles
from lateetl_assets.operations.loader import Loader, loader_for
from lateetl_assets.operations.unfinished import STOPPED
from lateetl_assets.warehouse.engine import values
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.relations import among, is_in, where
from lateetl_assets.warehouse.sql import sql, text

_BLANK_MESSAGE = "the message was blanked, because it may have quoted a forgotten member"


def forget(star: Star, dimension: str, key: Sequence[str], *, run: Run | None = None) -> LoadResult:
    """`key` has the parts of the member's natural key, as text."""
    if dimension not in star.dimensions:
        raise UsageError(f"{dimension!r} is not a dimension. {choices(dimension, star.dimensions)}")
    table = star.dimensions[dimension]
    try:
        request = Request.of(table, key)
    except ValueError:
        parts = ", ".join(f"{part.name} ({part.type})" for part in table.key)
        raise UsageError(f"{' '.join(key)!r} is not a key of {dimension}, which is {parts}") from None
    return carry_out(star, request, run or Run("forget"))


def carry_out(star: Star, request: Request, run: Run) -> LoadResult:
    with open_warehouse(star) as warehouse:
        return _Forgetting(loader_for(warehouse, run), request).carry_out()


class _Forgetting:
    def __init__(self, loader: Loader, request: Request) -> None:
        self.loader, self.warehouse, self.request = loader, loader.warehouse, request
        self.others = other_keys(request, self.warehouse)
        star = self.warehouse.star
        self.subjects = {each.dimension.name: each for each in subjects_of([request, *self.others], star)}
        self.locations = [each for own in self.subjects.values() for each in locations(star, own)]
        self.redaction = Redaction(self.warehouse, self.locations)

    def carry_out(self) -> LoadResult:
        tables, name = [each.name for each in self.redaction.tables()], self.request.dimension
        is_known = bool(tables) or self._is_stored()
        unknown = f"{name} has no member {', '.join(self.request.key)!r}"
        # Storage keeps what was retracted or dropped until it is purged.
        removals = where(AUDIT, "operation IN ('retract', 'migrate')")
        if not (is_known or self.warehouse.engine.has_rows(removals)):
            raise UsageError(f"{unknown}, so nothing was forgotten")
        amendments = {each: partial(self._blank, each) for each in (*self.subjects, *tables)}
        result = amend(self.loader, amendments, self._clean_up)
        warnings = result.tables[name].warnings if name in result.tables else []
        if not is_known:
            warnings.append(f"{unknown} now. Check the key. What was stored of it earlier is erased")
        if others := "; ".join(", ".join(each.key) for each in self.others):
            warnings.append(f"aliases make these keys the same member, so they are forgotten too: {others}")
        return result

    def _is_stored(self) -> bool:
        keyed = (each for each in self.locations if each.key and not each.stand_in)
        places = [(each.table.stored, each.key, each.subjects) for each in keyed]
        places += [(each.dimension.table, each.key, each) for each in self.subjects.values()]
        found = (among(table, key, values(own.key, own.members), own.key) for table, key, own in places)
        return any(map(self.warehouse.engine.has_rows, found))

    def _blank(self, name: str, execution: Execution) -> None:
        execution.touched += self.redaction.blank(self.warehouse.star.tables[name])
        if subjects := self.subjects.get(name):
            execution.touched.append(blank_records(subjects, self.warehouse))

    def _clean_up(self) -> None:
        for subjects in self.subjects.values():
            blank_unrecorded_versions(subjects, self.warehouse)
            drop_unused_profiles(subjects.dimension, self.warehouse)
            blank_companions(subjects, self.warehouse)
        self.redaction.blank_pasts()
        for table in dict.fromkeys(each.table for each in self.locations):
            self._blank_messages(table)
        for request in (self.request, *self.others):
            request.remember(self.warehouse.state)
        self.warehouse.state.set(NEEDS_PURGE, True)

    def _blank_messages(self, table: StarTable) -> None:
        """An error does not say whose values it quotes, so all of the table's errors go."""
        ledger, state = self.loader.ledger, self.warehouse.state
        blanking = "UPDATE $log SET error = $blank WHERE error NOT IN ($blank, $stopped) AND $is_own"
        for log, is_own in (
            (AUDIT, is_in("module", [table.table, "run"])),
            (RESULTS, is_in("table_name", [table.name])),
        ):
            texts = {"blank": text(_BLANK_MESSAGE), "stopped": text(STOPPED)}
            self.warehouse.engine.run(sql(blanking, log=log, is_own=is_own, **texts))
        refused = ledger.receipts(table.name, "refused")
        ledger.write_receipts(table.name, [replace(each, refusal=_BLANK_MESSAGE) for each in refused])
        own = state.of(table.name)
        failure = own.failure and _BLANK_MESSAGE
        state.put(table.name, replace(own, failure=failure, refusals=ledger.refusals(table.name)))
