"""No number moves without a trace: what a reader saw after each operation can be had from the changes."""

from collections import Counter
from decimal import Decimal

from lateetl_assets.schema.applied import applied_star
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.sql import sql


class Trail:
    def __init__(self, project):
        self.project = project
        # The time, the highest change key, and the rows of each public table.
        self.seen = []

    def follow(self, now=None):
        """Call it after each operation."""
        with open_warehouse(self.project.star, read_only=True) as warehouse:
            tables = applied_star(warehouse).tables
            last_key = warehouse.engine.value(sql("SELECT max(execution_key) FROM dim_audit"))
            self.seen.append((now, last_key, {name: _read(warehouse, tables[name].table) for name in tables}))
            audited = {row["audit_key"] for row in _read(warehouse, "dim_audit")}
            for name in tables:
                changes = _read(warehouse, f"changes_{name}")
                assert all(each["change_cause"] and each["change_key"] in audited for each in changes), (
                    changes
                )
                for _, key, then in (each for each in self.seen if name in each[2]):
                    _assert_adds_up([each for each in changes if each["change_key"] <= key], then[name])


def _read(warehouse, table):
    names = [*warehouse.engine.column_types(query := sql("SELECT * FROM $table", table=table))]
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
