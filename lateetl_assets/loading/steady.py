"""Most of a file that is sent again is as it was. Those rows are paired off, and only the rest compared.

Every verdict of a comparison depends only on the rows of one unit. So a unit that has just the rows that it
had needs none, and its rows are repeats.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lateetl_assets.audit.absences import absences
from lateetl_assets.audit.ledger import Receipt
from lateetl_assets.loading.lines import IS_BAD, lines_of
from lateetl_assets.loading.recognition import Series
from lateetl_assets.model.layout import POSITION, keys_named
from lateetl_assets.warehouse.relations import among, not_among, where
from lateetl_assets.warehouse.sql import Hole, Sql, comparable, numbered, sql, template, union_all

_FIRST_POSITION = keys_named("first_key", "first_line")
_SERIES_COLUMNS = keys_named("datafeed_key", "series")


@dataclass(frozen=True)
class Sides:
    """The stored and the arriving rows that are to be compared."""

    series: Series
    stored: Sql
    arrivals: Sql

    def within_reach(self) -> "Sides":
        """A cursor's new rows can repeat or replace only the stored rows of their own units."""
        unit = self.series.store.likeness.unit
        if self.series.feed.source.is_files or not unit:
            return self
        placed = among(where(self.stored, "NOT $it", it=self._is_odd), unit, self.arrivals)
        return replace(self, stored=union_all([placed, where(self.stored, "$it", it=self._is_odd)]))

    def without_steady_rows(self, loaded: Sequence[Receipt], arriving: Sequence[Receipt]) -> "Sides":
        store = self.series.store
        if not loaded or store.likeness.per_value or not self._is_one_step(loaded, arriving):
            return self
        steady, unit = self._steady([*loaded, *arriving]), store.likeness.unit
        parts = [replace(each, name=name) for each, name in zip(unit, numbered("unit", unit), strict=True)]
        narrowed = Sides(
            replace(self.series, steady=steady),
            not_among(self.stored, unit or POSITION, steady, parts or _FIRST_POSITION),
            not_among(self.arrivals, POSITION, steady),
        )
        if self.series.taken_at and arriving[1:]:
            # Files of one date that overlap are not one edition after all.
            lines = store.engine.work_table("parts", lines_of(store, narrowed.arrivals)).name
            return self if store.engine.has_rows(template("loading/overlaps", has=lines)) else narrowed
        return narrowed

    @property
    def _is_odd(self) -> Sql:
        """A row that may not be in its own unit is always compared."""
        likeness = self.series.store.likeness
        return sql(f"{IS_BAD} OR any_of($part IS NULL)", part=[*likeness.unit, *likeness.placed_by])

    def _is_one_step(self, loaded: Sequence[Receipt], arriving: Sequence[Receipt]) -> bool:
        """Whether each series gets one edition, after all that it has."""
        if not (times := self.series.taken_at):
            newest = {each.series: each.datafeed_key for each in arriving}
            is_later = all(each.datafeed_key < newest[each.series] for each in loaded)
            return is_later and len(newest) == len(arriving)
        time, *others = {times[each.datafeed_key] for each in arriving}
        is_later = all(times[each.datafeed_key] < time for each in loaded)
        are_parts = not others and len({each.home for each in arriving}) == len(arriving)
        return is_later and are_parts and not self.series.adopted

    def _steady(self, receipts: Sequence[Receipt]) -> Sql:
        store = self.series.store
        likeness, engine = store.likeness, store.engine
        unit, stage = numbered("unit", likeness.unit), numbered("stage", likeness.stage)
        # The last row of a file that has grown may have been torn, which only a comparison can tell.
        grown = store.positions({self.series.extended[each.datafeed_key] or 0 for each in receipts})
        ends = sql(
            "SELECT datafeed_key, max(_line) AS _line FROM $it AS line GROUP BY datafeed_key", it=grown
        )
        twins = template(
            "loading/twins",
            present=not_among(self.stored, POSITION, absences(store.table)),
            arrivals=self.arrivals,
            endings=among(self.stored, POSITION, ends),
            series=engine.listed(_SERIES_COLUMNS, [(each.datafeed_key, each.series) for each in receipts]),
            is_odd=self._is_odd,
            deleted=sql("coalesce($flag, false)", flag=store.table.declared.deleted),
            compared=[*comparable(likeness.unit), *comparable(likeness.stage), *likeness.values],
            name=[*unit, *stage, *numbered("value", likeness.values)],
            slot=[*unit, *stage],
        )
        alike = engine.work_table("twins", twins).name
        if not unit:
            return where(alike, "are_twins")
        holes: dict[str, Hole] = {"unit": unit, "slot": [*unit, *stage], "is_set": likeness.is_set}
        disturbed = engine.work_table("disturbed", template("loading/disturbed", alike=alike, **holes))
        return not_among(where(alike, "are_twins"), keys_named(*unit), disturbed.name)
