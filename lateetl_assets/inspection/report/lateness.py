"""How long after its first row each dimension's members come, and the `max_wait` that follows."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import ceil

from lateetl_assets.dimensions.aliases import resolved_entries
from lateetl_assets.dimensions.groups import entry_key
from lateetl_assets.inspection.selections import links_to, visible_rows
from lateetl_assets.model.dimension_table import DimensionTable, Link
from lateetl_assets.model.lookups import GroupLink
from lateetl_assets.model.tables import StarTable
from lateetl_assets.model.types import TIMESTAMP
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import (
    Sql,
    Value,
    cast,
    comparable,
    numbered,
    select,
    sql,
    template,
    union_all,
)

# Fewer late members than this are no ground for a suggestion.
MIN_LATE_MEMBERS = 5


@dataclass(frozen=True)
class Lateness:
    on_time: int
    # How many members came with each delay, and how many of those that are still missing have each age.
    delays: Counter[timedelta]
    missing: Counter[timedelta]
    # The `max_wait` of each reference that has one.
    declared_waits: dict[str, timedelta]

    def percentile(self, share: float) -> timedelta | None:
        """The shortest wait within which this share of the late members came."""
        left = share * self.delays.total()
        for delay, members in sorted(self.delays.items()):
            left -= members
            if left <= 0:
                return delay
        return None

    @property
    def suggested_wait(self) -> timedelta | None:
        """The 95th percentile, rounded up to whole hours or days."""
        wait = self.percentile(0.95)
        if wait is None or self.delays.total() < MIN_LATE_MEMBERS:
            return None
        unit = timedelta(days=1) if wait >= timedelta(days=1) else timedelta(hours=1)
        return unit * ceil(wait / unit)

    @property
    def missing_beyond_suggestion(self) -> int:
        wait = self.suggested_wait
        return sum(members for age, members in self.missing.items() if wait and age > wait)


def lateness(warehouse: Warehouse, dimension: DimensionTable, now: datetime) -> Lateness | None:
    """None for a dimension that no reference names."""
    links = list(links_to(warehouse.star, dimension))
    if not links:
        return None
    parts = numbered("part", dimension.key)
    query = template(
        "inspection/report_lateness",
        needs=union_all(_needs(table, link, parts) for table, link in links),
        records=dimension.records,
        key=comparable(dimension.key),
        part=parts,
    )
    on_time, delays, missing = 0, Counter[timedelta](), Counter[timedelta]()
    for needed_at, came_at, members in warehouse.engine.rows(query):
        if needed_at is None:
            on_time += members
        elif came_at is None:
            missing[now - needed_at] += members
        else:
            delays[came_at - needed_at] += members
    waits = {
        f"{table.name}.{link.name}": link.policy.max_wait for table, link in links if link.policy.max_wait
    }
    return Lateness(on_time, delays, missing, waits)


def _needs(table: StarTable, link: Link, parts: list[str]) -> Sql:
    """The natural keys that a table's rows name, when each row was received, and whether it stands."""
    naming = where(
        table.stored, "_state IN ('kept', 'active', 'superseded', 'duplicate', 'queued', 'discarded')"
    )
    rows = select({"_is_standing": sql("_state IN ('active', 'queued', 'discarded')")}, naming, keep_all=True)
    named = "SELECT $key AS $part, _received_at, _is_standing FROM $rows AS naming"
    if isinstance(link, GroupLink):
        entries = """
            SELECT entry.*, fact._received_at, fact._is_standing
            FROM $rows AS fact JOIN $lists AS entry ON entry.signature = fact.$list
        """
        rows = sql(entries, rows=rows, lists=resolved_entries(link), list=link.key[0])
        return sql(named, key=comparable(entry_key(link.target)), part=parts, rows=rows)
    if isinstance(table, DimensionTable):
        # Only the versions show which of the kept records stand.
        marks: dict[str, Value] = {"_received_at": cast(None, TIMESTAMP), "_is_standing": True}
        versions = select(marks, visible_rows(table), keep_all=True)
        return union_all(
            sql(named, key=comparable(link.key), part=parts, rows=each) for each in (rows, versions)
        )
    return template(
        "inspection/report_needs",
        rows=rows,
        link_key=link.surrogate_key,
        key=comparable(link.key),
        part=parts,
        dimension=link.target.table,
        dimension_key=link.target.surrogate_key,
        member_key=comparable(link.target.key),
    )
