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
from lateetl_assets.model.tables import DimensionTable, StarTable
from lateetl_assets.operations.amending import amend
from lateetl_assets.operations.forgetting.forgotten import FORGOTTEN, typed_key
from lateetl_assets.operations.forgetting.personal_data import exposures
from lateetl_assets.operations.forgetting.redaction import (
    NEEDS_PURGE,
    Blanking,
    blank_records,
    blank_unrecorded_versions,
)
from lateetl_assets.operations.leftovers import drop_unused_profiles
from lateetl_assets.operations.loader import Loader, loader_for
from lateetl_assets.operations.unfinished import STOPPED
from lateetl_assets.warehouse.engine import Row, values
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.relations import among, is_in
from lateetl_assets.warehouse.sql import sql, text

_BLANK_MESSAGE = "the message was blanked, because it may have quoted a forgotten member"


def forget(star: Star, dimension: str, key: Sequence[str], *, run: Run | None = None) -> LoadResult:
    """`key` has the parts of the member's natural key, as text."""
    if dimension not in star.dimensions:
        raise UsageError(f"{dimension!r} is not a dimension. {choices(dimension, star.dimensions)}")
    table = star.dimensions[dimension]
    try:
        typed = typed_key(table, key)
    except ValueError:
        parts = ", ".join(f"{part.name} ({part.type})" for part in table.key)
        raise UsageError(f"{' '.join(key)!r} is not a key of {dimension}, which is {parts}") from None
    with open_warehouse(star) as warehouse:
        return _Forgetting(loader_for(warehouse, run or Run("forget")), table, typed).carry_out()


class _Forgetting:
    def __init__(self, loader: Loader, dimension: DimensionTable, key: Row) -> None:
        self.loader, self.warehouse, self.dimension, self.key = loader, loader.warehouse, dimension, key
        self.member = values(dimension.key, [key])
        self.exposures = list(exposures(self.warehouse.star, dimension))
        self.blanking = Blanking(self.warehouse, self.exposures, [key])

    def carry_out(self) -> LoadResult:
        tables = self.blanking.tables()
        if not (tables or self._is_stored()):
            spelled = ", ".join(map(str, self.key))
            raise UsageError(f"{self.dimension.name} has no member {spelled!r}, so nothing was forgotten")
        amendments = {table.name: partial(self._blank, table) for table in (self.dimension, *tables)}
        return amend(self.loader, amendments, self._clean_up)

    def _is_stored(self) -> bool:
        places = [(each.table.stored, each.key) for each in self.exposures if each.key and not each.alias]
        return any(
            self.warehouse.engine.has_rows(among(table, key, self.member, self.dimension.key))
            for table, key in [(self.dimension.table, self.dimension.key), *places]
        )

    def _blank(self, table: StarTable, execution: Execution) -> None:
        execution.touched += self.blanking.blank(table)
        if table is self.dimension:
            blank_records(self.dimension, [self.key], self.warehouse)
            execution.touched.append(self.member)

    def _clean_up(self) -> None:
        dimension, state = self.dimension, self.warehouse.state
        blank_unrecorded_versions(dimension, [self.key], self.warehouse)
        drop_unused_profiles(dimension, self.warehouse)
        for table in dict.fromkeys(each.table for each in self.exposures):
            self._blank_messages(table)
        forgotten, spelled = state.get(FORGOTTEN, {}), [str(part) for part in self.key]
        others = [each for each in forgotten.get(dimension.name, []) if each != spelled]
        state.set(FORGOTTEN, forgotten | {dimension.name: [*others, spelled]})
        state.set(NEEDS_PURGE, True)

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
