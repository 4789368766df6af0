import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import psycopg2
import pytest

from lateetl_assets import build_definitions
from tests.databases.shop import MODEL, TABLES, amounts, order

pytestmark = pytest.mark.system

UUID = "9e086f81-f815-4e8e-95fa-7bb7c8f1e05b"
# PostgreSQL's value, the model's type, and what is loaded.
VALUES = [
    ("1.125::numeric(8,3)", "decimal(8,3)", Decimal("1.125")),
    ("1.125::numeric", "decimal(8,3)", Decimal("1.125")),
    ("12345678901234567890.123456789::numeric", "decimal(38,9)", Decimal("12345678901234567890.123456789")),
    ("1200::numeric(50,10)", "integer", 1200),
    ("'NaN'::numeric(8,3)", "decimal(8,3)", None),
    ("12.34::money", "decimal(8,2)", Decimal("12.34")),
    ("9007199254740993", "integer", 9007199254740993),
    ("0.1::float8 + 0.2", "double", 0.1 + 0.2),
    ("1.1::real", "decimal(4,2)", Decimal("1.10")),
    ("'2024-06-01 12:00:00.000001+02'::timestamptz", "timestamp", datetime(2024, 6, 1, 10, 0, 0, 1)),
    ("'infinity'::timestamptz", "timestamp", datetime(9999, 12, 31)),
    ("'-infinity'::timestamp", "timestamp", datetime(1, 1, 1)),
    ("'infinity'::date", "date", date(9999, 12, 31)),
    (f"'{UUID}'::uuid", "text", UUID),
    ("'glad'::mood", "text", "glad"),
    ("'127.0.0.1/8'::inet", "text", "127.0.0.1/8"),
    ("""'{"a": 1}'::jsonb""", "text", '{"a": 1}'),
    ("ARRAY['a', 'b']", "text", '["a","b"]'),
    ("'Größe'::char(9)", "text", "Größe"),
    ("true", "boolean", True),
]


def test_types_arrive_exactly(project, postgresql):
    selected = ", ".join(f"{value} AS c{n}" for n, (value, _, _) in enumerate(VALUES))
    postgresql.run(
        "CREATE TYPE mood AS ENUM ('glad')", f'CREATE TABLE "All Kinds" AS SELECT 1 AS id, {selected}'
    )
    columns = ", ".join(f'c{n}: "{kind}"' for n, (_, kind, _) in enumerate(VALUES))
    project.model(f"""
        sources:
          kinds: {{url: "${{SHOP}}", table: 'public."All Kinds"', cursor: c1}}
        dimensions:
          kind: {{source: kinds, key: [id], columns: {{id: integer, {columns}}}}}
    """)
    project.run("load")
    project.run("load")
    names = ", ".join(f"c{n}" for n in range(len(VALUES)))
    assert project.rows(f"SELECT {names} FROM dim_kind WHERE id = 1") == [tuple(each for *_, each in VALUES)]


def test_only_the_needed_columns_of_the_new_rows_are_read(project, postgresql):
    def scans():
        wait_for(lambda: not postgresql.run(others))
        return postgresql.run(
            "SELECT seq_tup_read, idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'orders'"
        )[0]

    others = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    postgresql.run(
        TABLES,
        "ALTER TABLE orders ALTER updated_at TYPE timestamptz",
        "INSERT INTO orders SELECT n, 1, '2024-01-01', 1, '', '2023-01-01' FROM generate_series(10, 20000) n",
        "ANALYZE",
    )
    project.model(
        MODEL.replace("table: orders", 'query: "SELECT *, 1 / (amount - amount) AS fails FROM orders"')
    )
    project.run("load")
    postgresql.run(order(3, 30, day=9))
    scanned, fetched = scans()
    project.run("load")
    assert amounts(project)[3] == 30
    assert scans()[0] == scanned
    assert 0 < scans()[1] - fetched < 10


def test_a_function_cannot_write(project, postgresql):
    postgresql.run(TABLES, "CREATE SEQUENCE counter")
    project.model(
        MODEL.replace(
            "table: customers", """query: "SELECT nextval('counter') AS customer_id, '' AS city" """
        )
    )
    assert "read-only transaction" in " ".join(project.run("load", exit_code=1).split())


def test_the_password_is_never_stored_or_shown(project, postgresql, server, caplog):
    caplog.set_level("DEBUG")
    postgresql.run(TABLES)
    shown, secret = [], server.password
    for url, exit_code in (
        (postgresql.url.replace(secret, f"{secret}x"), 1),
        (postgresql.url.replace(secret, f"{secret}%zz"), 1),
        (postgresql.url + f"?{secret}", 1),
        (f"${{UNSET:-{postgresql.url}}}", 0),
        (postgresql.url, 0),
    ):
        project.model(MODEL.replace("${SHOP}", url))
        shown += [project.run("load", exit_code), repr(project.star.model)]
    shown += [project.run("status"), project.run("report"), caplog.text]
    specs = {each.key.path[-1]: each for each in build_definitions(project.folder).resolve_all_asset_specs()}
    assert f"127.0.0.1:{server.port}" in specs["source_orders"].description
    assert specs["source_orders"].key in [each.asset_key for each in specs["fact_orders"].deps]
    assert secret not in repr([shown, specs])
    tables = project.rows("SELECT table_name FROM information_schema.tables")
    assert secret not in repr(
        [project.rows(f'SELECT CAST(t AS VARCHAR) FROM "{name}" AS t') for (name,) in tables]
    )


def test_the_star_equals_the_tables_after_writers_that_commit_late(project, postgresql):
    postgresql.run(TABLES)
    project.model(MODEL)
    stop = threading.Event()

    def write(seed):
        draw, commits = random.Random(seed), 0
        with closing(psycopg2.connect(postgresql.url)) as connection, connection.cursor() as cursor:
            while not stop.is_set():
                # Few keys and values, so that rows go, come back and change back.
                key, customer, value = draw.randrange(60), draw.randrange(8), draw.randrange(3)
                changes = [
                    f"""INSERT INTO orders
                    VALUES ({key}, {customer}, '2024-01-01', {value}, '', now() AT TIME ZONE 'UTC')
                    ON CONFLICT (order_id)
                    DO UPDATE SET amount = {value}, updated_at = excluded.updated_at""",
                    f"DELETE FROM orders WHERE order_id = {key}",
                    f"UPDATE orders SET customer_id = {customer} WHERE order_id = {key}",
                    f"INSERT INTO customers VALUES ({customer}) "
                    f"ON CONFLICT (customer_id) DO UPDATE SET city = 'c{value}'",
                ]
                cursor.execute(*draw.choices(changes, [5, 2, 1, 1]))
                stop.wait(draw.choice([0.005] * 8 + [0.8]))
                connection.commit()
                commits += 1
        return commits

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, seed) for seed in range(4)]
        try:
            for turn in range(12):
                project.run("load --reconcile" if turn % 4 == 3 else "load")
        finally:
            stop.set()
    assert all(each.result() for each in writers)

    project.run("load --reconcile")
    assert project.rows(
        "SELECT order_id, customer.customer_id, city, amount FROM fact_orders "
        "JOIN dim_customer AS customer USING (customer_key) ORDER BY 1"
    ) == postgresql.run(
        "SELECT order_id, customer_id, city, amount FROM orders "
        "LEFT JOIN customers USING (customer_id) ORDER BY 1"
    )
    project.run("verify")


def test_nothing_is_lost_when_the_server_is_killed_during_a_read(project, postgresql, server):
    # The read stops at its last row, with more than a batch sent, for as long as the test holds a lock.
    postgresql.run(
        TABLES,
        "CREATE VIEW slow AS SELECT order_id, customer_id, ordered_on, amount, updated_at, note || "
        "CASE WHEN order_id = 3000 THEN pg_advisory_xact_lock_shared(1)::text ELSE '' END AS note "
        "FROM orders",
    )
    model = MODEL.replace("table: orders", "table: slow").replace(
        "amount: integer", "amount: integer, note: text"
    )
    project.model(model)
    project.run("load")
    postgresql.run(
        "INSERT INTO orders SELECT n, 1, '2024-01-01', n, repeat('x', 10000), '2024-02-01' "
        "FROM generate_series(3, 3000) n"
    )

    def kill():
        try:
            wait_for(lambda: postgresql.run("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'advisory'"))
        finally:
            server.run("pg_ctl", "restart", "-D", "data", "-m", "immediate", "-l", "log")

    with closing(postgresql.connect()) as holder, ThreadPoolExecutor() as pool:
        holder.cursor().execute("SELECT pg_advisory_lock(1)")
        killer = pool.submit(kill)
        output = project.run("load", exit_code=1)
        killer.result()
    assert "The source orders cannot be read" in output
    assert amounts(project) == {1: 10, 2: 20}

    project.run("load")
    assert amounts(project) == dict(postgresql.run("SELECT order_id, amount FROM orders"))
    project.run("verify")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
