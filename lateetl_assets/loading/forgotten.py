"""Members that have been forgotten stay so: their values are blanked before any row is stored."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from lateetl_assets.intake.contract import Delivery, Staged
from lateetl_assets.intake.intake import Intake
from lateetl_assets.intake.raw import TEXT_KEY
from lateetl_assets.loading.warnings import rows as counted
from lateetl_assets.model.column import Column
from lateetl_assets.model.dimension_plan import SNAPSHOT_AT
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.lookups import Link
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import Columns, DimensionTable, FactTable, StarTable
from lateetl_assets.warehouse.duckdb_engine import DuckDBEngine
from lateetl_assets.warehouse.engine import Row, values
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import Sql, Value, comparable, select, sql, template, text

FORGOTTEN = "forgotten members"
# As a malformed row it can never be replayed.
BLANK_RAW = json.dumps({TEXT_KEY: "-"}, separators=(",", ":"))
BLANK_REASON = "its values were blanked, because it names a forgotten member"


@dataclass(frozen=True)
class Exposure:
    """A way in which a table holds what is known of a dimension's members."""

    table: StarTable
    dimension: DimensionTable
    # The table's columns that name the member. With none, only its raw rows can mention one.
    key: Columns
    personal: tuple[str, ...] = ()


def exposures(star: Star, dimension: DimensionTable) -> Iterator[Exposure]:
    yield Exposure(dimension, dimension, dimension.key, personal_columns(dimension))
    sources = {feed.source_name for feed in dimension.feeds}
    for table in (each for each in star.tables.values() if each is not dimension):
        links = [link for link in table.links if link.target is dimension]
        for link in links:
            yield Exposure(table, dimension, link.key, _carried(table, link))
            yield from _of_header(table, link)
        is_grouped = isinstance(table, FactTable) and any(each.target is dimension for each in table.groups)
        if is_grouped or (not links and sources & {feed.source_name for feed in table.feeds}):
            yield Exposure(table, dimension, ())


def personal_columns(dimension: DimensionTable) -> tuple[str, ...]:
    """All that a record says, apart from who, when and whether it is a deletion."""
    declared = dimension.declared
    kept = {*declared.key, declared.effective_at, declared.ends_at, declared.deleted, SNAPSHOT_AT.name}
    return tuple(column.name for column in dimension.given if column.name not in kept)


def typed_key(dimension: DimensionTable, parts: Sequence[str]) -> Row:
    """Raises ValueError for a key that the dimension cannot have."""
    return tuple(
        Column(type=column.type, default=part.strip()).default
        for column, part in zip(dimension.key, parts, strict=True)
    )


def as_members(dimension: DimensionTable, keys: Sequence[Row]) -> Sql:
    return values(dimension.key, keys)


class ForgetfulIntake(Intake):
    def __init__(self, warehouse: Warehouse, frames: Mapping[str, object] | None = None) -> None:
        super().__init__(warehouse.engine, warehouse.star.landing, frames)
        self._warehouse = warehouse

    @contextmanager
    def stage(self, feed: Feed, deliveries: Sequence[Delivery]) -> Iterator[Staged]:
        with super().stage(feed, deliveries) as staged:
            yield self._blanked(feed, staged)

    @contextmanager
    def restage(self, feed: Feed, rejects: Iterable[tuple[int, int, str, str]]) -> Iterator[Staged]:
        with super().restage(feed, rejects) as staged:
            yield self._blanked(feed, staged)

    def _blanked(self, feed: Feed, staged: Staged) -> Staged:
        star, forgotten = self._warehouse.star, self._warehouse.state.get(FORGOTTEN, {})
        for dimension in (each for name, each in star.dimensions.items() if name in forgotten):
            keys = list(_typed_keys(dimension, forgotten[dimension.name]))
            for exposure in exposures(star, dimension) if keys else ():
                if staged.rows is not None and exposure.table.name == feed.table:
                    marked = with_mark(staged.rows, feed, exposure, keys)
                    self._tell(staged, marked, exposure)
                    staged.rows = _blank(marked, feed, exposure)
        return staged

    def _tell(self, staged: Staged, marked: Sql, exposure: Exposure) -> None:
        counting = """
            SELECT datafeed_key, count(*) FROM $marked AS marked
            WHERE _is_forgotten AND ($has_values OR _raw IS NOT NULL) GROUP BY datafeed_key
        """
        query = sql(counting, marked=marked, has_values=bool(exposure.personal))
        engine = DuckDBEngine(self._engine.local) if staged.is_local else self._engine
        for key, count in engine.rows(query):
            staged.notes.setdefault(key, []).append(
                f"it still has the values of a forgotten {exposure.dimension.name}, in {counted(count)}. "
                "They were blanked"
            )


def with_mark(staged: Sql, feed: Feed, exposure: Exposure, keys: Sequence[Row]) -> Sql:
    """Staged rows with `_is_forgotten`. In a malformed row the key may be anywhere, so any mention counts."""
    is_keyed = bool(exposure.key) and {part.name for part in exposure.key} <= {
        each.name for each in feed.fields
    }
    key = exposure.key if is_keyed else ()
    spellings = (re.escape(json.dumps(str(each[0]), ensure_ascii=False)[1:-1].lower()) for each in keys)
    return template(
        "loading/mark_forgotten",
        rows=staged,
        members=as_members(exposure.dimension, keys),
        member_key=comparable(exposure.dimension.key if is_keyed else ()),
        key=comparable(key),
        is_keyed=is_keyed,
        malformed=text(f'"{TEXT_KEY}":'),
        mention=text(rf"(^|[^\pL\pN]|\\[tnr])({'|'.join(spellings)})([^\pL\pN]|$)"),
    )


def _blank(marked: Sql, feed: Feed, exposure: Exposure) -> Sql:
    names = ["datafeed_key", "_line", "_flags", "_is_filtered", *(field.name for field in feed.fields)]
    names += ["_name", "_value", "_number"] if feed.values else []
    columns: dict[str, Value] = {name: name for name in names}
    for name in (name for name in exposure.personal if name in columns):
        columns[name] = sql("CASE WHEN NOT _is_forgotten THEN $name END", name=name)
    for name, blank in (("_raw", BLANK_RAW), ("_rejection", BLANK_REASON)):
        choice = "CASE WHEN _is_forgotten AND $name IS NOT NULL THEN $blank ELSE $name END"
        columns[name] = sql(choice, name=name, blank=text(blank))
    return select(columns, marked)


def _typed_keys(dimension: DimensionTable, keys: Iterable[Sequence[str]]) -> Iterator[Row]:
    for parts in keys:
        # The dimension may have been dropped and declared again with another key.
        with suppress(ValueError):
            yield typed_key(dimension, parts)


def _carried(table: StarTable, link: Link) -> tuple[str, ...]:
    """What a fact carries for the member, unless it identifies the fact or is one of its measures."""
    if not isinstance(table, FactTable):
        return ()
    needed = {column.name for column in (*table.grain, *(part for each in table.links for part in each.key))}
    needed |= {column.name for column in (table.version_at, *table.dates.values()) if column}
    needed |= {name for name, column in table.declared.columns.items() if column.type.is_number}
    carried = {f"{name}{suffix}" for name in link.carry.values() for suffix in ("", "_original")}
    return tuple(column.name for column in table.columns if column.name in carried - needed)


def _of_header(table: StarTable, link: Link) -> Iterator[Exposure]:
    """A source of headers has no references of its own, only the columns that its lines inherit."""
    if isinstance(table, FactTable) and table.header:
        theirs = {ours.name: name for name, ours in table.header.inherited.items()}
        if all(part.name in theirs for part in link.key):
            key = tuple(replace(part, name=theirs[part.name]) for part in link.key)
            carried = tuple(theirs[name] for name in _carried(table, link) if name in theirs)
            yield Exposure(table.header.target, link.target, key, carried)
