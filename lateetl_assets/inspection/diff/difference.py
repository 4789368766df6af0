"""The difference between two states of a fact, split by cause.

It has two parts, which add up to it exactly: the fact's own changes, filed as the later state would file
them, and the earlier facts whose member has since been given another value.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from lateetl_assets.changes.replaced import Past
from lateetl_assets.errors import UsageError
from lateetl_assets.inspection.diff.labels import Labels
from lateetl_assets.inspection.diff.movements import (
    Movement,
    Totals,
    changes_between,
    movement,
    movements,
    signed,
    spelled,
    summed,
)
from lateetl_assets.inspection.wording import figure
from lateetl_assets.model.base import choices
from lateetl_assets.schema.earlier import EarlierState
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import sql

_BALANCES = """
    SELECT _former_label, _label, _relabelled_by, count(*), sum($measure)
    FROM $rows AS fact
    GROUP BY _former_label, _label, _relabelled_by
"""


@dataclass(frozen=True)
class Group:
    # A month such as 2024-03, or a value of the attribute.
    value: object
    before: Totals
    movements: list[Movement]
    after: Totals


@dataclass(frozen=True)
class Diff:
    fact: str
    since: datetime
    until: datetime | None
    by: str | None
    # Those that moved.
    groups: list[Group]

    def lines(self) -> Iterator[list[str]]:
        """As a ledger: the value, what happened, the rows, and each measure."""
        for group in self.groups:
            yield [spelled(group.value), "before", *map(figure, _figures(group.before))]
            yield from (["", str(each), *map(signed, _figures(each.difference))] for each in group.movements)
            yield ["", "after", *map(figure, _figures(group.after))]

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2, default=_in_json)


def diff(
    warehouse: Warehouse, name: str, since: datetime, until: datetime | None = None, by: str | None = None
) -> Diff:
    if until and until < since:
        raise UsageError(f"the difference would end at {until}, before it starts at {since}")
    earlier, later = EarlierState.at(warehouse, since), EarlierState.at(warehouse, until)
    if (fact := later.star.facts.get(name)) is None:
        raise UsageError(f"{name!r} is not a fact. {choices(name, later.star.facts)}")
    engine, past, labelled = warehouse.engine, Past.of(fact), Labels(warehouse, fact, earlier, later).by(by)

    before: dict[Any, Totals] = defaultdict(lambda: Totals.of(fact))
    moved: dict[Any, list[Movement]] = defaultdict(list)
    standing = labelled(past.public(past.rows_at(earlier.key)))
    for was, now, cause, *figures in engine.rows(sql(_BALANCES, rows=standing, measure=summed(fact))):
        totals = Totals.of(fact, tuple(figures))
        before[was] += totals
        if was != now:
            moved[was].append(Movement(cause, totals.rows, -totals, "to", now))
            moved[now].append(Movement(cause, totals.rows, totals, "from", was))
    changes = labelled(changes_between(warehouse, fact, earlier.key, later.key))
    for row in engine.rows(movements(fact, changes, minds_keys=by is None)):
        moved[row[0]].append(movement(fact, row[2:]))

    values = sorted(moved, key=lambda value: (value is None, value))
    return Diff(name, since, until, by, [_group(value, before[value], moved[value]) for value in values])


def _group(value: object, before: Totals, moved: list[Movement]) -> Group:
    in_order = sorted(moved, key=lambda each: (each.cause, each.direction or "", spelled(each.other)))
    return Group(value, before, in_order, sum((each.difference for each in in_order), before))


def _figures(totals: Totals) -> list[Any]:
    return [totals.rows, *totals.measures.values()]


def _in_json(value: Any) -> object:
    """A decimal is a number, unless most readers of JSON would lose some of its digits."""
    if isinstance(value, Decimal):
        return float(value) if Decimal(repr(float(value))) == value else str(value)
    return value.isoformat()
