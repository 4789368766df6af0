"""A fact's changes, added up by what they are filed under and by their cause."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from lateetl_assets.changes.replaced import first_change_key
from lateetl_assets.changes.signed import with_causes
from lateetl_assets.inspection.wording import figure
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.schema.waiting import measures
from lateetl_assets.warehouse.engine import Row
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, comparable, numbered, select, sql, template

Number = int | float | Decimal


@dataclass(frozen=True)
class Totals:
    rows: int
    measures: dict[str, Number]

    @classmethod
    def of(cls, fact: FactTable, figures: Row = ()) -> "Totals":
        """From a count and the sum of each measure, or of no rows."""
        rows, *sums = figures or (0, *(0 for _ in summed(fact)))
        return cls(int(rows), {name: total or 0 for name, total in zip(summed(fact), sums, strict=True)})

    def __add__(self, other: "Totals") -> "Totals":
        added: dict[str, Any] = other.measures
        return Totals(
            self.rows + other.rows, {name: own + added[name] for name, own in self.measures.items()}
        )

    def __neg__(self) -> "Totals":
        return Totals(-self.rows, {name: 0 - total for name, total in self.measures.items()})


@dataclass(frozen=True)
class Movement:
    cause: str
    # How many facts it touched, and what that did to the totals.
    facts: int
    difference: Totals
    # `to` or `from`, if the facts went to or came from the `other` month or value.
    direction: str | None = None
    other: object = None

    def __str__(self) -> str:
        """
        >>> print(Movement("re-keyed", 1200, Totals(-1200, {}), "to", "silver"))
        1,200 re-keyed, to silver
        """
        told = f"{self.facts:,} {self.cause}"
        return f"{told}, {self.direction} {spelled(self.other)}" if self.direction else told


def summed(fact: FactTable) -> list[str]:
    return [*measures(fact), *(share.part.name for share in fact.shares)]


def changes_between(warehouse: Warehouse, table: StarTable, after_key: int, last_key: int) -> Sql:
    changes = with_causes(table, after_key, first_change_key(warehouse.state))
    return where(changes, "_change_key <= $last_key", last_key=last_key)


def movements(fact: FactTable, labelled: Sql, *, per_load: bool = False, minds_keys: bool = True) -> Sql:
    """Changes with a `_label`, by that, their load, and the columns that `movement` reads."""
    return template(
        "inspection/movements",
        changes=labelled,
        grain=comparable(fact.grain),
        key=fact.member_keys if minds_keys else (),
        measure=summed(fact),
        amount=numbered("_amount", summed(fact)),
        per_load=per_load,
    )


def movement(fact: FactTable, row: Row) -> Movement:
    cause, direction, other, facts, *figures = row
    return Movement(cause, facts, Totals.of(fact, tuple(figures)), direction, other)


def by_month(rows: Sql) -> Sql:
    """With the month of their event time, such as 2024-03, as their `_label`."""
    digits = sql("CASE WHEN date_key > 0 THEN lpad(CAST(date_key AS VARCHAR), 8, '0') END")
    month = sql("substr($digits, 1, 4) || '-' || substr($digits, 5, 2)", digits=digits)
    return select({"_label": month}, rows, keep_all=True)


def spelled(label: object) -> str:
    return "(empty)" if label is None else str(label)


def signed(number: Number) -> str:
    """
    >>> signed(1200), signed(Decimal("-0.50")), signed(0.0)
    ('+1,200', '-0.50', '0')
    """
    return "+" * (number > 0) + figure(number)
