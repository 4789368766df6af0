from dataclasses import dataclass, replace

import pytest

from lateetl_assets.intake.contract import Delivery
from lateetl_assets.intake.intake import Intake
from lateetl_assets.model.feed import Feed, FeedField
from lateetl_assets.model.source import Source
from lateetl_assets.model.types import ColumnType
from lateetl_assets.warehouse.duckdb.engine import DuckDBEngine, connect
from lateetl_assets.warehouse.sql import render


@dataclass
class Result:
    rows: list
    refusals: dict
    notes: list
    fields: tuple

    def __getitem__(self, name):
        assert not self.refusals
        return [row[name] for row in self.rows]

    @property
    def good(self):
        assert not self.refusals
        kept = [row for row in self.rows if not row["_rejection"] and not row["_is_filtered"]]
        return [tuple(row[name] for name in self.fields) for row in kept]

    @property
    def rejected(self):
        return {row["_line"]: row["_rejection"] for row in self.rows if row["_rejection"]}

    @property
    def refusal(self):
        [reason] = self.refusals.values()
        return reason


class Dock:
    """A landing folder with the one source `s`, and the means to stage it."""

    def __init__(self, engine, landing):
        self.engine, self.landing = engine, landing
        landing.mkdir(exist_ok=True)

    @staticmethod
    def feed(columns, source=None, timezone="UTC", **keys):
        """A column is a type, or a type and the other attributes of its field."""
        fields = []
        for name, column in columns.items():
            kind, more = (column, {}) if isinstance(column, str) else column
            header = None if "derive" in more else name
            fields.append(replace(FeedField(name, ColumnType.parse(kind), header), **more))
        return Feed("fact_t", "s", Source(**source or {}), timezone, tuple(fields), **keys)

    def path(self, name):
        file = self.landing / "s" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        return file

    def put(self, name, content):
        self.path(name).write_bytes(content.encode() if isinstance(content, str) else content)

    def parquet(self, name, query):
        self.engine.local.sql(query).write_parquet(str(self.path(name)))

    def read(self, content, columns, name="a.csv", **keys):
        self.put(name, content)
        return self.stage(self.feed(columns, **keys))

    def stage(self, feed, intake=None, visit=None):
        intake = intake or Intake(self.engine, str(self.landing))
        offered = intake.offered(feed, visit)
        self.marks = [intake.fingerprint(feed, it) for it in offered]
        self.deliveries = [Delivery(n + 1, it, self.marks[n].checksum) for n, it in enumerate(offered)]
        with intake.stage(feed, self.deliveries) as staged:
            return self._result(feed, staged)

    def replay(self, result, feed, path="s/a.csv"):
        rejects = [(r["datafeed_key"], r["_line"], path, r["_raw"]) for r in result.rows if r["_raw"]]
        with Intake(self.engine, str(self.landing)).restage(feed, rejects) as staged:
            return self._result(feed, staged)

    def _result(self, feed, staged):
        rows = []
        if staged.rows is not None:
            cursor = self.engine.local.execute(f"FROM ({render(staged.rows)}) ORDER BY datafeed_key, _line")
            names = [column[0] for column in cursor.description]
            rows = [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
        notes = [note for told in staged.notes.values() for note in told]
        return Result(rows, staged.refusals, notes, tuple(field.name for field in feed.fields))


@pytest.fixture(scope="session")
def scratch_engine():
    engine = DuckDBEngine(connect(None))
    yield engine
    engine.close()


@pytest.fixture
def dock(scratch_engine, tmp_path):
    return Dock(scratch_engine, tmp_path / "landing")
