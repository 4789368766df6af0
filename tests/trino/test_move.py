"""A warehouse moves from DuckDB to Trino, and goes on there."""

import pytest

from tests.trino.comparing import assert_same, contents

pytestmark = pytest.mark.trino

MODEL = """
    timezone: Europe/Paris
    dimensions:
      Product:
        source: products
        key: [Product ID]
        columns: {Product ID: text, "Price, €": "decimal(8,2)"}
    facts:
      sales:
        source: sales
        grain: [sale_id]
        event_at: sold_at
        columns: {sale_id: integer, sold_at: timestamp, weight: double}
        references:
          Product: {key: [Product ID], when_missing: queue}
"""
SALES = """
    sale_id,Product ID,sold_at,weight
    1,P1,2024-01-31 23:59:59.000001,0.1
    2,P2,2024-03-01 00:30:00,
    3,P1,never,1
"""


def test_keys_queue_and_ledger_go_along(on_duckdb, on_trino):
    def deliver(path, content):
        for project in (on_duckdb, on_trino):
            project.deliver(path, content)

    for project in (on_duckdb, on_trino):
        project.model(MODEL)
    deliver("products/1.csv", 'Product ID,"Price, €"\nP1,1.50\n')
    deliver("sales/1.csv", SALES)
    on_duckdb.run("load --now 2024-04-01")
    file = on_duckdb.folder / "warehouse.duckdb"

    assert "first change the model's `warehouse`" in on_duckdb.run(f"move {file}", exit_code=2)
    assert "is not a file" in on_trino.run("move missing.duckdb", exit_code=2)
    on_trino.run(f"move {file}")
    assert on_trino.rows("SELECT sale_id FROM queue_sales") == [(2,)]
    assert "holds a warehouse already" in on_trino.run(f"move {file}", exit_code=2)

    deliver("products/2.csv", 'Product ID,"Price, €"\nP2,2.50\n')
    for command in ("load --now 2024-04-02", "status", "queue"):
        assert on_trino.run(command) == on_duckdb.run(command)
    on_trino.run("report")
    moved = contents(on_trino)
    assert [row["sale_id"] for row in moved["fact_sales"]] == [1, 2]
    assert_same(moved, contents(on_duckdb))
