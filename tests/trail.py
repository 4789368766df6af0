"""No number moves without a trace: what a reader saw after each operation can be read again."""

from collections import Counter
from decimal import Decimal

from lateetl_assets.schema.applied import applied_star
from lateetl_assets.schema.earlier import EarlierState
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.sql import sql


class Trail:
    def __init__(self, project):
        self.project = project
        # The time, the highest change key, and the rows of each fact and dimension.
        self.seen = []

    def follow(self):
        """Call it after each operation."""
        with open_warehouse(self.project.star, read_only=True) as warehouse:
            tables = applied_star(warehouse).tables
            audited = {row["execution_key"]: row["started_at"] for row in _read(warehouse, "dim_audit")}
            now = max(audited.values())
            self.seen.append(
                (now, max(audited), {name: _read(warehouse, tables[name].table) for name in tables})
            )
            for name in tables:
                changes = _read(warehouse, f"changes_{name}")
                assert all(each["change_cause"] and each["change_key"] in audited for each in changes), (
                    changes
                )
                for _, key, then in (each for each in self.seen if name in each[2]):
                    _assert_adds_up([each for each in changes if each["change_key"] <= key], then[name])

    def look_back(self):
        """Call it once, at the end."""
        with open_warehouse(self.project.star, read_only=True) as warehouse:
            for time, _, then in self.seen:
                state = EarlierState.at(warehouse, time)
                for name in then.keys() & state.star.tables.keys():
                    rows = _read(warehouse, state.tables[state.star.tables[name].table])
                    _assert_adds_up([row | {"change_sign": 1} for row in rows], then[name])


def _read(warehouse, rows):
    names = [*warehouse.engine.column_types(query := sql("SELECT * FROM $rows AS found", rows=rows))]
    return [dict(zip(names, row, strict=True)) for row in warehouse.engine.rows(query)]


def _assert_adds_up(changes, rows):
    """A change of model may have added, removed or widened columns since."""
    names = sorted({*changes[0]} & {*rows[0]}) if changes and rows else ()
    balance = Counter()
    for each in changes:
        balance[_values(each, names)] += each["change_sign"]
    assert {row: count for row, count in balance.items() if count} == Counter(
        _values(row, names) for row in rows
    )


def _values(row, names):
    return tuple(float(row[name]) if isinstance(row[name], Decimal) else row[name] for name in names)
