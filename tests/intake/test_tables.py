"""Sources that are tables, queries and frames."""

from datetime import datetime

import duckdb
import pandas as pd
import pyarrow as pa
import pytest

from lateetl_assets.errors import LateEtlError
from lateetl_assets.intake.intake import Intake
from lateetl_assets.intake.sources.cursor import Visit
from lateetl_assets.model.clock import utc_now

COLUMNS = {"id": "integer"}


def next_visit(dock, **keys):
    return Visit(utc_now(), dock.marks[0].bookmark, **keys)


@pytest.fixture
def run(dock):
    yield dock.engine.local.execute
    dock.engine.local.execute("DROP TABLE IF EXISTS orders")


@pytest.mark.parametrize("kind", ["TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_NS"])
def test_a_cursor_reads_new_rows_and_late_commits_and_then_rests(dock, run, kind):
    run(f"CREATE TABLE orders (id INTEGER, Saved_At {kind})")
    run("INSERT INTO orders VALUES (2, '2024-01-01 12:00'), (1, '2024-01-01 08:00')")
    feed = dock.feed(
        COLUMNS, {"table": "main.orders", "cursor": "saved_at", "look_back": "1h", "reconcile": "1d"}
    )
    assert dock.stage(feed)["id"] == [1, 2]
    [first] = dock.deliveries
    dock.stage(feed, visit=next_visit(dock))
    assert dock.deliveries == [first]

    run("INSERT INTO orders VALUES (3, '2024-01-01 11:30')")
    assert dock.stage(feed, visit=next_visit(dock))["id"] == [3, 2]
    [second] = dock.deliveries
    assert second.landed != first.landed and second.checksum != first.checksum

    run("INSERT INTO orders VALUES (4, '2024-01-02'), (5, NULL)")
    assert dock.stage(feed, visit=next_visit(dock))["id"] == [3, 2, 4, 5]
    assert dock.stage(feed, visit=next_visit(dock, reconcile=True))["id"] == [1, 3, 2, 4, 5]


def test_a_cursor_reads_a_set_whole_however_its_key_is_spelled(dock, run):
    run("CREATE TABLE orders (id INTEGER, basket VARCHAR)")
    run("INSERT INTO orders VALUES (1, 'cafe\u0301 '), (2, 'other'), (3, 'last')")
    feed = dock.feed(COLUMNS | {"basket": "text"}, {"table": "orders", "cursor": "id"}, sets=("basket",))
    dock.stage(feed)
    run("INSERT INTO orders VALUES (4, 'caf\xe9')")
    assert dock.stage(feed, visit=next_visit(dock)).good == [(1, "caf\xe9"), (3, "last"), (4, "caf\xe9")]


def test_a_query_with_no_cursor_is_offered_whenever_a_value_changes(dock, run):
    run("CREATE TABLE orders AS SELECT range AS n FROM range(3)")
    feed = dock.feed(COLUMNS, {"query": "SELECT n * 2 AS id FROM orders WHERE n > 0"})
    assert dock.stage(feed)["id"] == [2, 4]
    before = dock.deliveries
    run("UPDATE orders SET n = 5 WHERE n = 2")
    assert dock.stage(feed)["id"] == [2, 10]
    assert dock.deliveries[0].checksum != before[0].checksum


def test_a_numeric_cursor_on_a_table_that_starts_empty(dock, run):
    run("CREATE TABLE orders (id BIGINT)")
    feed = dock.feed(COLUMNS, {"table": "orders", "cursor": "id", "look_back": 1})
    assert dock.stage(feed)["id"] == []
    run("INSERT INTO orders VALUES (1), (2), (3)")
    assert dock.stage(feed, visit=next_visit(dock))["id"] == [1, 2, 3]
    assert dock.stage(feed, visit=next_visit(dock))["id"] == [2, 3]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ({"table": "nowhere"}, "nowhere"),
        ({"table": "orders", "cursor": "idd"}, "Did you mean id"),
        ({"table": "orders", "cursor": "name"}, "must be a time"),
        ({"table": "orders", "cursor": "id", "look_back": "1h", "reconcile": "1d"}, "a number, such as"),
    ],
)
def test_a_table_that_cannot_be_read(dock, run, source, cause):
    run("CREATE TABLE orders (id BIGINT, name VARCHAR)")
    with pytest.raises(LateEtlError, match=cause):
        dock.stage(dock.feed(COLUMNS, source))


def test_a_frame_keeps_its_order_and_a_named_index_counts_as_columns(dock):
    frame = pd.DataFrame({"id": [2.0, None], "key": [7, "b"], "at": pd.to_datetime(["2024-03-01", None])})
    feed = dock.feed({"id": "integer", "key": "text", "at": "timestamp"})

    def staged(given):
        intake = Intake(dock.engine, str(dock.landing), {"s": given})
        rows = dock.stage(feed, intake).good
        assert intake.changed(feed, dock.deliveries) == []
        return rows, dock.deliveries[0].checksum

    rows, checksum = staged(frame)
    assert rows == [(2, "7", datetime(2024, 3, 1)), (None, "b", None)]
    assert staged(frame.set_index("id")) == (rows, checksum)
    assert staged(pa.table(frame.astype({"key": str})))[0] == rows
    reversed_rows, other_checksum = staged(frame[::-1])
    assert reversed_rows == rows[::-1]
    assert other_checksum != checksum


def test_something_that_is_no_frame(dock):
    with pytest.raises(LateEtlError, match="not a pandas or Arrow frame"):
        dock.stage(dock.feed(COLUMNS), Intake(dock.engine, str(dock.landing), {"s": [1]}))


def test_a_log_table_is_loaded_once_however_its_windows_overlap(project):
    project.model("""
        sources:
          clicks: {table: raw_clicks, cursor: clicked_at, look_back: 1h}
        facts:
          clicks: {source: clicks, append_only: true, event_at: clicked_at, columns: {clicked_at: timestamp}}
    """)
    received = []
    for times in (["08:00", "12:00", "12:00"], [], ["11:30", "12:00"], ["15:00"]):
        with duckdb.connect(project.folder / "warehouse.duckdb") as warehouse:
            warehouse.execute("CREATE TABLE IF NOT EXISTS raw_clicks (clicked_at TIMESTAMP)")
            for time in times:
                warehouse.execute(f"INSERT INTO raw_clicks VALUES ('2024-01-01 {time}')")
        project.run("load")
        received += project.rows("SELECT count(*), (SELECT count(*) FROM dim_datafeed) FROM fact_clicks")
    assert received == [(3, 1), (3, 1), (5, 2), (6, 3)]
