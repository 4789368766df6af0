"""All that the report knows of one table."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from sqlglot import exp

from lateetl_assets.inspection.ages import awaited_members, oldest_inferred, oldest_queued
from lateetl_assets.inspection.checks import Check, Measurement, checks_of, measure_all
from lateetl_assets.inspection.diff.restatements import restatements
from lateetl_assets.inspection.rejects import by_reason, discards_by_reason, standing_rejects
from lateetl_assets.inspection.report.held import Held, held
from lateetl_assets.inspection.report.history import CONDITIONS, Arrival, arrivals, queue_ages
from lateetl_assets.inspection.report.lateness import Lateness, lateness
from lateetl_assets.inspection.selections import FACT_STATES, Entry, entries
from lateetl_assets.inspection.status import TableStatus
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import Sql, sql

SHOWN = 10
_LOADS_SHOWN = 30
_OF_DIMENSIONS = ("members", "versions", "inferred", "deleted", "queued", "discarded", "rejected")


@dataclass(frozen=True)
class Listing:
    """The first entries of a list, and the length of the whole."""

    first: list[Entry]
    count: int


@dataclass(frozen=True)
class Detail:
    warehouse: Warehouse
    table: StarTable
    status: TableStatus
    now: datetime

    @property
    def is_fact(self) -> bool:
        return isinstance(self.table, FactTable)

    @property
    def counts(self) -> dict[str, int]:
        terms = FACT_STATES if self.is_fact else _OF_DIMENSIONS
        return {term: count for term in terms if (count := getattr(self.status, term))}

    @cached_property
    def checks(self) -> dict[Check, Measurement]:
        checks = checks_of(self.warehouse.star, self.table)
        return dict(zip(checks, measure_all(checks, self.warehouse, self.now), strict=True))

    @cached_property
    def held(self) -> dict[str, Held]:
        return held(self.warehouse, self.table)

    @cached_property
    def queued_since(self) -> datetime | None:
        return oldest_queued(self.table, self.warehouse)

    @property
    def queue_ages(self) -> dict[str, int]:
        return queue_ages(self.warehouse, self.table, self.now)

    @cached_property
    def rejects(self) -> Listing | None:
        return self._listing(by_reason(self._standing_rejects)) if self.rejected else None

    @cached_property
    def rejected(self) -> int:
        """The rejects that can still be mended."""
        return self.status.rejected and self.warehouse.engine.count(self._standing_rejects)

    @cached_property
    def discards(self) -> Listing | None:
        return self._listing(discards_by_reason(self.table)) if "discarded" in self.held else None

    @cached_property
    def inferred_members(self) -> Listing | None:
        if not (isinstance(self.table, DimensionTable) and oldest_inferred(self.table, self.warehouse)):
            return None
        query = "SELECT natural_key, inferred_at FROM $members AS member ORDER BY inferred_at, natural_key"
        return self._listing(sql(query, members=awaited_members(self.warehouse.star, self.table)))

    @cached_property
    def lateness(self) -> Lateness | None:
        return (
            lateness(self.warehouse, self.table, self.now) if isinstance(self.table, DimensionTable) else None
        )

    @cached_property
    def loads(self) -> list[Arrival]:
        return arrivals(self.warehouse, self.table) if isinstance(self.table, FactTable) else []

    @cached_property
    def restated(self) -> Listing | None:
        found = restatements(self.warehouse, self.table) if isinstance(self.table, FactTable) else []
        return Listing([each.entry for each in found[:SHOWN]], len(found)) if found else None

    @property
    def last_loads(self) -> list[Arrival]:
        return self.loads[-_LOADS_SHOWN:]

    def rates(self) -> Iterator[tuple[str, list[float]]]:
        """Of each condition that occurred, in each of the last loads."""
        for condition in CONDITIONS:
            if any(rates := [each.rows[condition] / each.received for each in self.last_loads]):
                yield condition, rates

    @cached_property
    def _standing_rejects(self) -> Sql:
        return standing_rejects(self.warehouse, self.table)

    def _listing(self, ordered: Sql) -> Listing:
        assert isinstance(ordered, exp.Query)
        first = entries(self.warehouse.engine, ordered.limit(SHOWN))
        return Listing(first, self.warehouse.engine.count(ordered) if len(first) == SHOWN else len(first))
