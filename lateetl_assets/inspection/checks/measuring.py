"""What the checks share: rates over the table and over its last load, and lists of the worst rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlglot import exp

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.audit.indicators import KEYS_PER_EXECUTION
from lateetl_assets.audit.ledger import DATAFEED
from lateetl_assets.inspection.checks.check import PlainRow
from lateetl_assets.model.tables import DimensionTable, FactTable, StarTable
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, sql, template, text

WORST_SHOWN = 10


@dataclass(frozen=True)
class Incidence:
    """How many rows something affects. The last load has its own rate, or a large table would hide it."""

    rows: int = 0
    of: int = 0
    last_load_rows: int = 0
    last_load_of: int = 0

    @property
    def rate(self) -> float:
        return self.rows / self.of if self.of else 0.0

    @property
    def last_load_rate(self) -> float:
        return self.last_load_rows / self.last_load_of if self.last_load_of else 0.0

    def is_within(self, max_rate: float) -> bool:
        return max(self.rate, self.last_load_rate) <= max_rate

    @property
    def figures(self) -> dict[str, int | float]:
        return {
            "rows": self.rows,
            "rate": self.rate,
            "last_load_rows": self.last_load_rows,
            "last_load_rate": self.last_load_rate,
        }

    def describe(self, max_rate: float) -> str:
        return (
            f"{self.rows:,} of {self.of:,} ({percent(self.rate)}), and {percent(self.last_load_rate)} "
            f"of the last load. The limit is {percent(max_rate)}"
        )


def percent(rate: float) -> str:
    """
    >>> percent(0.05), percent(1 / 3), percent(1e-7)
    ('5%', '33.3%', '<0.01%')
    """
    return "<0.01%" if 0 < rate < 0.0001 else f"{rate * 100:.3g}%"


def days(span: timedelta) -> float:
    return round(span / timedelta(days=1), 4)


def last_load(warehouse: Warehouse, table: StarTable) -> int:
    """The first audit key of the last execution that received rows, or 0."""
    query = "SELECT max(audit_key) FROM $audit WHERE module = $module AND rows_received > 0"
    return int(warehouse.engine.value(sql(query, audit=AUDIT, module=text(table.table))) or 0)


def stamped_by(execution_key: int, audit_key: Value) -> Sql:
    last = execution_key + KEYS_PER_EXECUTION - 1
    return sql("$key BETWEEN $first AND $last", key=audit_key, first=execution_key, last=last)


def visible_rows(table: StarTable) -> Sql:
    """A fact's active rows, or a dimension's versions."""
    if isinstance(table, FactTable):
        return where(table.rows, "_state = 'active'")
    return where(table.table, "$key > 0 AND valid_from < valid_to", key=table.surrogate_key)


def visible_count(warehouse: Warehouse, table: StarTable) -> int:
    return warehouse.state.of(table.name).counts.get(
        "active" if isinstance(table, FactTable) else "versions", 0
    )


def last_write(table: StarTable) -> str:
    return "audit_key" if isinstance(table, FactTable) else "updated_audit_key"


def incidences(
    warehouse: Warehouse, table: StarTable, is_affected: Value, kinds: Sequence[Value] = (True,)
) -> list[Incidence]:
    """Of the affected rows that users see, or of each of several kinds of them, in one scan."""
    engine, rows, total = warehouse.engine, visible_rows(table), visible_count(warehouse, table)
    is_last = _is_of_last_load(warehouse, table)
    query = template("inspection/incidence", rows=rows, is_affected=is_affected, kind=kinds, is_last=is_last)
    [counts] = engine.rows(query)
    overall, recent = counts[: len(kinds)], counts[len(kinds) :]
    last_total = count(warehouse, where(rows, "$is_last", is_last=is_last)) if any(recent) else 0
    return [Incidence(found, total, last, last_total) for found, last in zip(overall, recent, strict=True)]


def count(warehouse: Warehouse, rows: Sql) -> int:
    return int(warehouse.engine.value(sql("SELECT count(*) FROM $rows AS counted", rows=rows)))


def worst(warehouse: Warehouse, query: Sql) -> list[PlainRow]:
    """The first rows of a query that puts the worst first."""
    assert isinstance(query, exp.Query)
    rows = warehouse.engine.rows(query.limit(WORST_SHOWN))
    return [plain(dict(zip(query.named_selects, row, strict=True))) for row in rows]


def plain(row: dict[str, object]) -> PlainRow:
    return {
        name: value if value is None or isinstance(value, str | int | float) else str(value)
        for name, value in row.items()
    }


def newest(warehouse: Warehouse, table: StarTable, rows: Sql) -> list[PlainRow]:
    """Some rows of a fact or a dimension, named by their grain or key and by where they came from."""
    if isinstance(table, DimensionTable):
        names, delivery, line = [*table.key], "source_datafeed_key", []
    else:
        names, delivery, line = [*table.declared_grain], "datafeed_key", ["_line"]
    query = template(
        "inspection/newest_rows",
        rows=rows,
        name=names,
        delivery=delivery,
        line=line,
        datafeed=DATAFEED,
        shown=WORST_SHOWN,
    )
    return worst(warehouse, query)


def _is_of_last_load(warehouse: Warehouse, table: StarTable) -> Sql:
    # A fact that is re-keyed later still came with its own load. A version is made by its last record.
    arrival = "created_audit_key" if isinstance(table, FactTable) else "updated_audit_key"
    return stamped_by(last_load(warehouse, table), arrival)
