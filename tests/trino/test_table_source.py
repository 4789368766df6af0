"""A source that is already in the cluster is read there."""

import sqlite3
from datetime import date, datetime
from decimal import Decimal

import pytest

from lateetl_assets.warehouse.trino.staging import Staging
from tests.databases.shop import TABLES, Database, amounts, order

pytestmark = pytest.mark.trino


def test_another_database_is_read_into_the_cluster(on_trino, tmp_path, monkeypatch):
    file = tmp_path / "shop.db"
    shop = Database(f"sqlite:///{file}", lambda: sqlite3.connect(file, isolation_level=None))
    monkeypatch.setenv("SHOP", shop.url)
    shop.run(TABLES)
    on_trino.model(
        """
        sources:
          orders: {url: "${SHOP}", table: orders, cursor: updated_at}
        facts:
          orders:
            source: orders
            grain: [order_id]
            event_at: ordered_on
            columns: {order_id: integer, ordered_on: date, amount: integer}
        """
    )
    on_trino.run("load")
    shop.run(order(3, 30, day=9))
    on_trino.run("load")
    assert amounts(on_trino) == {1: 10, 2: 20, 3: 30}


def test_its_rows_are_typed_in_the_cluster_and_never_staged(cluster, schema, on_trino, monkeypatch):
    def deliver(rows):
        cluster.query(f"INSERT INTO {table} VALUES {rows}")
        on_trino.run("load")

    table = f"lake.{schema}_raw.prices"
    cluster.query(f"CREATE SCHEMA lake.{schema}_raw")
    cluster.query(f"CREATE TABLE {table} (sku VARCHAR, price DOUBLE, changed_at TIMESTAMP(6) WITH TIME ZONE)")
    on_trino.model(f"""
        sources:
          prices: {{table: {table}, cursor: changed_at}}
        dimensions:
          product:
            source: prices
            key: [sku]
            effective_at: changed_at
            columns: {{sku: text, price: "decimal(8,2)", changed_at: timestamp}}
    """)
    monkeypatch.delattr(Staging, "stage")

    deliver(
        "(' A ', 1.5, TIMESTAMP '2024-01-01 01:00:00.000001 +01:00'), "
        "('B', 1.005, TIMESTAMP '2024-01-01 00:00 UTC')"
    )
    deliver("('C', 2, TIMESTAMP '2024-02-01 00:00 UTC')")

    assert on_trino.rows(
        "SELECT sku, price, changed_at FROM dim_product WHERE product_key > 0 ORDER BY sku"
    ) == [
        ("A", Decimal("1.50"), datetime(2024, 1, 1, microsecond=1)),
        ("C", Decimal("2.00"), datetime(2024, 2, 1)),
    ]
    [(reason,)] = on_trino.rows("SELECT reason FROM rejects_product")
    assert "1.005" in reason

    # A forgotten member's values are blanked in the cluster too.
    on_trino.run("forget product C")
    deliver("('C', 3, TIMESTAMP '2024-03-01 00:00 UTC'), ('C', 3.005, TIMESTAMP '2024-03-02 00:00 UTC')")
    assert on_trino.rows("SELECT price FROM dim_product WHERE sku = 'C'") == [(None,)]
    assert on_trino.rows("SELECT count(*) FROM rejects_product WHERE raw LIKE '%3.005%'") == [(0,)]


def test_its_text_and_times_are_read_as_a_files_are(cluster, schema, on_trino):
    table = f"lake.{schema}_odd.people"
    cluster.query(f"CREATE SCHEMA lake.{schema}_odd")
    cluster.query(f"CREATE TABLE {table} (id VARCHAR, name VARCHAR, seen_at TIMESTAMP(6))")
    shaped = "\U0001f468\u200d\U0001f373"
    cluster.query(f"""INSERT INTO {table} VALUES
        ('caf\xe9', 'old', TIMESTAMP '2024-01-01 00:00:00'),
        ('\u202aca\u200bfe\u200e\u0301\xa0', ' {shaped}\n', TIMESTAMP '2024-03-10 02:30:00')""")
    on_trino.model(f"""
        sources:
          people: {{table: {table}, cursor: seen_at, timezone: America/New_York}}
        dimensions:
          person: {{source: people, key: [id], columns: {{id: text, name: text, seen_at: timestamp}}}}
    """)
    on_trino.run("load")
    audited = "dim_person JOIN dim_audit ON audit_key = updated_audit_key"
    assert on_trino.rows(f"SELECT id, name, seen_at, is_adjusted FROM {audited} WHERE person_key > 0") == [
        ("caf\xe9", shaped, datetime(2024, 3, 10, 7, 30), True)
    ]


def test_a_typed_date_that_is_read_again_takes_no_spelling(on_trino):
    rows = "SELECT 'a' AS id, DATE '2024-02-03' AS born"
    model = """
        sources: {people: {query: "%s", date_format: "%%Y-%%d-%%m"}}
        dimensions: {person: {source: people, key: [id], filter: %s, columns: {id: text, born: date}}}
    """
    for condition in ("id <> 'a'", "id <> 'b'"):
        on_trino.model(model % (rows, condition))
        on_trino.run("load")
    assert on_trino.rows("SELECT born FROM dim_person WHERE id = 'a'") == [(date(2024, 2, 3),)]


def test_a_cursor_reads_whole_sets(cluster, schema, on_trino):
    table = f"lake.{schema}_raw.lines"
    cluster.query(f"CREATE SCHEMA lake.{schema}_raw")
    cluster.query(f"CREATE TABLE {table} (id INTEGER, code VARCHAR, day DATE)")
    on_trino.model(f"""
        sources:
          lines: {{table: {table}, cursor: id}}
        facts:
          lines:
            source: lines
            grain: [id]
            replace_by: [code]
            event_at: day
            columns: {{id: integer, code: text, day: date}}
    """)
    day = "DATE '2024-01-01'"
    for rows in (f"(1, ' a', {day}), (2, 'b', {day}), (3, 'c', {day})", f"(4, 'a', {day})"):
        cluster.query(f"INSERT INTO {table} VALUES {rows}")
        on_trino.run("load")
    assert on_trino.rows("SELECT id FROM fact_lines ORDER BY id") == [(1,), (2,), (3,), (4,)]
    assert on_trino.rows("SELECT received FROM lateetl_receipts ORDER BY datafeed_key") == [(3,), (3,)]
