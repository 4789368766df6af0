"""Forgetting a member: its attributes go from everywhere, and its key and its facts stay."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from lateetl_assets.audit.execution import Execution, Run
from lateetl_assets.audit.ledger import DATAFEED, SET_ASIDE, SET_ASIDE_COLUMNS
from lateetl_assets.errors import UsageError
from lateetl_assets.facts.stored import recall
from lateetl_assets.intake.intake import Intake
from lateetl_assets.loading.amending import amend
from lateetl_assets.loading.forgotten import (
    BLANK_RAW,
    BLANK_REASON,
    FORGOTTEN,
    Exposure,
    as_members,
    exposures,
    personal_columns,
    typed_key,
    with_mark,
)
from lateetl_assets.loading.leftovers import drop_unused_profiles
from lateetl_assets.loading.loader import NEEDS_PURGE, Loader
from lateetl_assets.loading.rereading import lenient
from lateetl_assets.loading.results import LoadResult
from lateetl_assets.model.base import choices
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import POSITION, DimensionTable, FactTable, StarTable
from lateetl_assets.warehouse.duckdb_engine import DuckDBEngine
from lateetl_assets.warehouse.engine import Row, values
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.relations import among, where
from lateetl_assets.warehouse.sql import Value, cast, comparable, constant, select, sql, template, text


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
        return _Forgetting(Loader(warehouse, run or Run("forget")), table, typed).carry_out()


class _Forgetting:
    def __init__(self, loader: Loader, dimension: DimensionTable, key: Row) -> None:
        self.loader, self.dimension, self.key = loader, dimension, key
        self.engine, self.member = loader.warehouse.engine, as_members(dimension, [key])
        self.exposures = list(exposures(loader.warehouse.star, dimension))
        # For each table, the places of its rejected and filtered rows that name the member.
        self.raw_rows: dict[str, set[Row]] = {each.table.name: set() for each in self.exposures}

    def carry_out(self) -> LoadResult:
        for exposure in self.exposures:
            self._find_raw_rows(exposure)
        if not (any(self.raw_rows.values()) or self._is_stored()):
            spelled = ", ".join(map(str, self.key))
            raise UsageError(f"{self.dimension.name} has no member {spelled!r}, so nothing was forgotten")
        tables = {each.table.name: each.table for each in self.exposures if each.personal}
        tables |= {each.table.name: each.table for each in self.exposures if self.raw_rows[each.table.name]}
        tables[self.dimension.name] = self.dimension
        amendments = {name: partial(self._blank, table) for name, table in tables.items()}
        return amend(self.loader, amendments, self._clean_up)

    def _is_stored(self) -> bool:
        places = [(self.dimension.records, self.dimension.key), (self.dimension.table, self.dimension.key)]
        places += [
            (each.table.rows, each.key)
            for each in self.exposures
            if isinstance(each.table, FactTable) and each.key
        ]
        counting = "SELECT count(*) FROM $rows AS found"
        return any(
            self.engine.value(sql(counting, rows=among(table, key, self.member, self.dimension.key)))
            for table, key in places
        )

    def _find_raw_rows(self, exposure: Exposure) -> None:
        """Raw values are typed as a load would type them, so that 007 is the member 7."""
        intake, local = (
            Intake(self.engine, self.loader.warehouse.star.landing),
            DuckDBEngine(self.engine.local),
        )
        for feed in map(_keeping_raw, exposure.table.feeds):
            holes = {"table": text(feed.table), "source": text(feed.source_name)}
            if rows := self.engine.rows(
                template("loading/raw_rows", set_aside=SET_ASIDE, datafeed=DATAFEED, **holes)
            ):
                with intake.restage(feed, rows) as staged:
                    assert staged.rows is not None
                    marked = where(with_mark(staged.rows, feed, exposure, [self.key]), "_is_forgotten")
                    self.raw_rows[feed.table].update(
                        local.rows(select({each.name: each for each in POSITION}, marked))
                    )

    def _blank(self, table: StarTable, execution: Execution) -> list[Value]:
        if places := sorted(self.raw_rows[table.name]):
            own = where(SET_ASIDE, "table_name = $name", name=text(table.name))
            columns: dict[str, Value] = {column.name: column for column in SET_ASIDE_COLUMNS}
            columns |= {"raw": text(BLANK_RAW), "reason": text(BLANK_REASON)}
            blanked = self.engine.work_table(
                "raw", select(columns, among(own, POSITION, values(POSITION, places)))
            )
            self.engine.replace(SET_ASIDE, SET_ASIDE_COLUMNS, ["table_name", *POSITION], blanked.name)
        if isinstance(table, FactTable):
            return [
                self._blank_facts(table, each)
                for each in self.exposures
                if each.table is table and each.personal
            ]
        if table is self.dimension:
            self._set_null(table.records, personal_columns(table), True)
            return [self.member]
        return []

    def _blank_facts(self, fact: FactTable, exposure: Exposure) -> str:
        theirs = among(recall(fact, fact.rows), exposure.key, self.member, self.dimension.key)
        columns: dict[str, Value] = {column.name: column for column in fact.columns}
        columns |= {
            each.name: cast(None, each.type) for each in fact.columns if each.name in exposure.personal
        }
        blanked = self.engine.work_table("blanked", select(columns, theirs)).name
        self.engine.replace(fact.rows, fact.columns, fact.identity, blanked)
        return blanked

    def _clean_up(self) -> None:
        """No record decides the values of an inferred or a retired version."""
        dimension, state = self.dimension, self.loader.warehouse.state
        personal = {
            f"{name}{suffix}"
            for name in personal_columns(dimension)
            for suffix in ("", "_current", "_previous")
        }
        shown = [column.name for column in dimension.attributes if column.name in personal]
        self._set_null(dimension.table, shown, sql("is_inferred OR valid_from = valid_to"))
        drop_unused_profiles(dimension, self.loader.warehouse)
        forgotten, spelled = state.get(FORGOTTEN, {}), [str(part) for part in self.key]
        others = [each for each in forgotten.get(dimension.name, []) if each != spelled]
        state.set(FORGOTTEN, forgotten | {dimension.name: [*others, spelled]})
        state.set(NEEDS_PURGE, True)

    def _set_null(self, table: str, columns: Sequence[str], condition: Value) -> None:
        if columns:
            key = self.dimension.key
            wanted = [
                sql("lower($part)", part=constant(p)) if c.ignore_case else constant(p)
                for c, p in zip(key, self.key, strict=True)
            ]
            blanking = "UPDATE $table SET $column = NULL WHERE $condition AND all_of($key = $wanted)"
            holes = {"table": table, "condition": condition}
            self.engine.run(sql(blanking, column=[*columns], key=comparable(key), wanted=wanted, **holes))


def _keeping_raw(feed: Feed) -> Feed:
    """A staged row keeps its raw text only if it is set aside, and these may all fit the model by now."""
    return replace(lenient(feed), filter="false", deleted=None)
