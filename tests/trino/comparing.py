"""Two warehouses hold the same tables."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from lateetl_assets.model import clock
from lateetl_assets.publishing.labels import ERASURE
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.sql import sql

# They differ between any two runs.
_ACCIDENTAL = {"run_id", "finished_at", "stamp"}


def contents(project, only=lambda name: True, without=()):
    """The rows of every table and view, surrogate and audit keys included."""
    found = {}
    with open_warehouse(project.star, read_only=True) as warehouse:
        for table, columns in warehouse.engine.columns().items():
            if only(table) and not table.startswith("lateetl_lock"):
                names = [name for name in columns if name not in {*_ACCIDENTAL, *without}]
                rows = warehouse.engine.rows(sql("SELECT $name FROM $table", name=names, table=table))
                named = [dict(zip(map(str.lower, names), row, strict=True)) for row in rows]
                # The token of an erasure is drawn at random.
                named = [row | {"value": None} if row.get("name") == ERASURE else row for row in named]
                found[table.lower()] = sorted(
                    named, key=lambda row: [(each is None, each) for each in row.values()]
                )
    return found


def assert_same(found, expected):
    assert sorted(found) == sorted(expected)
    for table in expected:
        assert found[table] == expected[table], f"{table}: {found[table]} is not {expected[table]}"


@contextmanager
def steady_clock():
    """Gives a function that moves the time on, so that two plays of a scenario see the same times."""
    now = [datetime(2030, 1, 1, tzinfo=UTC)]

    class Clock(datetime):
        @classmethod
        def now(cls, tz=None):
            return now[0]

    def tick():
        now[0] += timedelta(minutes=1)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clock, "datetime", Clock)
        yield tick
