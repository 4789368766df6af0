"""The retail benchmark at a million sales, or at LATEETL_TEST_SALES."""

import os
import re
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pytest
import sqlglot
from fsspec.implementations.local import LocalFileSystem

from benchmarks.harness import HERE
from benchmarks.workload import ANSWERS, Retail
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.trino.client import Client
from tests.trino.cluster import NODES

pytestmark = pytest.mark.trino

# Keys are issued in the same order on both engines, so even their sums must agree.
FINGERPRINTS = (
    ANSWERS,
    "SELECT sum(customer_key * (order_id % 9973)), sum(product_key + store_key + audit_key) "
    "FROM fact_sales_history",
    "SELECT count(*), sum(order_id) FROM queue_sales",
    "SELECT tier, count(*), sum(customer_key) FROM dim_customer GROUP BY tier ORDER BY tier",
)


def test_the_same_answers_with_both_workers_at_work(cluster, schema, on_trino, on_duckdb):
    retail = Retail(int(os.environ.get("LATEETL_TEST_SALES", 1_000_000)))
    for project in (on_trino, on_duckdb):
        project.model((HERE / "lateetl.yaml").read_text().replace("warehouse: warehouse.duckdb", ""))
    on_trino.folder.joinpath("landing").symlink_to(landing := on_duckdb.folder / "landing")

    for delivery in (retail.initial, retail.daily, retail.late):
        for path, rows in delivery.items():
            (landing / path).parent.mkdir(parents=True, exist_ok=True)
            duckdb.connect().sql(rows).write_parquet(str(landing / path))
        with costs_printed():
            printed = on_trino.run("load")
        assert printed == on_duckdb.run("load")
        if delivery == retail.initial:
            print(processed := rows_by_worker(cluster, schema))
            assert min(processed[node] for node in NODES[1:]) > retail.size / 10
        answers = [answer(project) for project in (on_trino, on_duckdb)]
        print(answers[0][0])
        assert answers[0] == answers[1]

    tables = cluster.path("lake", schema).glob("lateetl_rows_sales*/data/**/*.parquet")
    print(f"{sum(file.stat().st_size for file in tables):,} bytes of sales")


@contextmanager
def costs_printed():
    """The figures in docs/trino.md."""
    costs, started = Counter(), time.monotonic()

    def rows(client, statement, run=Client.rows):
        result = run(client, statement)
        is_clerical = re.search(
            r"^(COMMENT|DROP|CREATE VIEW)|\$refs|information_schema|to_unixtime", statement
        )
        is_empty_table = statement.startswith("CREATE") and " AS SELECT" not in statement
        costs["catalog statements" if is_clerical or is_empty_table else "statements on rows"] += 1
        costs["most rows fetched"] = max(costs["most rows fetched"], len(result))
        return result

    def put_file(store, file, target, put=LocalFileSystem.put_file):
        costs["bytes staged"] += Path(file).stat().st_size
        put(store, file, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Client, "rows", rows)
        patch.setattr(LocalFileSystem, "put_file", put_file)
        yield
    print(f"{time.monotonic() - started:.0f} s", dict(costs))
    assert costs["most rows fetched"] < 100


def answer(project):
    with open_warehouse(project.star, read_only=True) as warehouse:
        return [warehouse.engine.rows(sqlglot.parse_one(query, dialect="duckdb")) for query in FINGERPRINTS]


def rows_by_worker(cluster, schema):
    """The rows that each node's tasks took in while new sales were looked up and inserted."""
    tasks = f"""
        SELECT node_id, sum(processed_input_rows)
        FROM system.runtime.tasks JOIN system.runtime.queries USING (query_id)
        WHERE query LIKE 'INSERT INTO "lateetl_rows_sales"%{schema}%'
        GROUP BY node_id
    """
    return dict(cluster.query(tasks))
