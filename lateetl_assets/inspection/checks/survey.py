"""One look at a table, for all its checks. What several of them need is read once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

from sqlglot import exp

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.audit.expectations import RESULTS, Outcome
from lateetl_assets.audit.indicators import KEYS_PER_EXECUTION
from lateetl_assets.audit.ledger import DATAFEED, RECEIPTS
from lateetl_assets.inspection.checks.rates import Incidence
from lateetl_assets.inspection.selections import entries, visible_rows
from lateetl_assets.model.clock import utc_now
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, sql, template, text
from lateetl_assets.warehouse.state import TableState

WORST_SHOWN = 10

# A row of a table that holds only text, numbers, booleans and None, so that it can be stored as JSON.
PlainRow = dict[str, Any]


@dataclass(frozen=True)
class Survey:
    warehouse: Warehouse
    table: StarTable
    # The time, in zone-less UTC, up to which ages are counted.
    now: datetime = field(default_factory=utc_now)

    @property
    def engine(self) -> Engine:
        return self.warehouse.engine

    @cached_property
    def state(self) -> TableState:
        return self.warehouse.state.of(self.table.name)

    @cached_property
    def outcomes(self) -> list[tuple[str, Outcome]]:
        """Of the last load that validated anything, each with its delivery's path, the worst first."""
        query = template(
            "inspection/last_outcomes",
            results=RESULTS,
            receipts=RECEIPTS,
            datafeed=DATAFEED,
            table=text(self.table.name),
            column=[each.name for each in fields(Outcome)],
        )
        return [(path, Outcome(*row)) for path, *row in self.engine.rows(query)]

    @property
    def visible_count(self) -> int:
        return self.state.counts.get("active" if isinstance(self.table, FactTable) else "versions", 0)

    def among_visible(self, is_affected: Value, kinds: Sequence[Value] = (True,)) -> list[Incidence]:
        """Of the affected rows that users see, or of each of several kinds of them, in one scan."""
        query = template(
            "inspection/incidence",
            rows=visible_rows(self.table),
            is_affected=is_affected,
            kind=kinds,
            is_last=self._is_of_last_load,
        )
        [counts] = self.engine.rows(query)
        overall, recent = counts[: len(kinds)], counts[len(kinds) :]
        last_load_of = self._visible_of_last_load if any(recent) else 0
        return [
            Incidence(rows, self.visible_count, last_load_rows, last_load_of)
            for rows, last_load_rows in zip(overall, recent, strict=True)
        ]

    def among_received(self, rows: Sql, *, at_most: int) -> Incidence:
        """Rows, which have a datafeed key, as a share of those received. None are sought if none can be."""
        if not at_most:
            return Incidence(of=self.state.received)
        query = template(
            "inspection/of_received",
            rows=rows,
            receipts=RECEIPTS,
            table=text(self.table.name),
            last_load=self._last_load,
        )
        [(found, last_load_rows, last_load_of)] = self.engine.rows(query)
        return Incidence(found, self.state.received, last_load_rows, int(last_load_of or 0))

    def worst(self, query: Sql) -> list[PlainRow]:
        """The first rows of a query that puts the worst first."""
        assert isinstance(query, exp.Query)
        return [plain(entry) for entry in entries(self.engine, query.limit(WORST_SHOWN))]

    def newest(self, rows: Sql) -> list[PlainRow]:
        """Some of the table's rows, named by their grain or key and by where they came from."""
        if isinstance(self.table, FactTable):
            names, delivery, line = self.table.declared_grain, "datafeed_key", ["_line"]
        else:
            names, delivery, line = self.table.key, "source_datafeed_key", []
        query = template(
            "inspection/newest_rows",
            rows=rows,
            name=names,
            delivery=delivery,
            line=line,
            datafeed=DATAFEED,
            shown=WORST_SHOWN,
        )
        return self.worst(query)

    @cached_property
    def _last_load(self) -> int:
        """The first audit key of the last execution that received rows, or 0."""
        query = "SELECT max(audit_key) FROM $audit WHERE module = $module AND rows_received > 0"
        return int(self.engine.value(sql(query, audit=AUDIT, module=text(self.table.table))) or 0)

    @property
    def _is_of_last_load(self) -> Sql:
        # A fact that is re-keyed later still came with its own load. A version is made by its last record.
        arrival = "created_audit_key" if isinstance(self.table, FactTable) else "updated_audit_key"
        first, last = self._last_load, self._last_load + KEYS_PER_EXECUTION - 1
        return sql("$key BETWEEN $first AND $last", key=arrival, first=first, last=last)

    @cached_property
    def _visible_of_last_load(self) -> int:
        rows = where(visible_rows(self.table), "$is_last", is_last=self._is_of_last_load)
        return self.engine.count(rows)


def plain(row: Mapping[str, object]) -> PlainRow:
    return {
        name: value if value is None or isinstance(value, str | int | float) else _as_text(value)
        for name, value in row.items()
    }


def _as_text(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    return f"{value:f}" if isinstance(value, Decimal) else str(value)
