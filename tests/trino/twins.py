"""A small warehouse on each engine, fed alike."""

import subprocess
import sys
from contextlib import contextmanager
from itertools import count

from lateetl_assets.warehouse.opening import glance_at_warehouse
from tests.project import Project
from tests.trino.comparing import assert_same, contents

MODEL = """
    dimensions:
      customer:
        source: customers
        key: [customer_id]
        columns: {customer_id: integer, name: text}
    facts:
      sales:
        source: sales
        grain: [sale_id]
        event_at: sold_on
        columns: {sale_id: integer, sold_on: date, amount: integer}
        references:
          customer: {key: [customer_id], when_missing: infer}
"""
LOAD = "load --now 2030-01-01"


class Twins:
    """The tests share one pair, to save time."""

    def __init__(self, folder, warehouse):
        self.duckdb, self.trino = Project(folder / "duckdb"), Project(folder / "trino", warehouse)
        self._days = count(1)
        for project in (self.duckdb, self.trino):
            project.model(MODEL)
            project.deliver("customers/1.csv", "customer_id,name\n0,Ann\n")
        self.deliver()
        self.trino.run(LOAD)

    def deliver(self):
        """A new sale of a customer who must be inferred, and a correction. DuckDB loads them at once."""
        day = next(self._days)
        sales = f"sale_id,customer_id,sold_on,amount\n0,0,2024-01-01,{day}\n{day},{day},2024-02-{day:02},5\n"
        for project in (self.duckdb, self.trino):
            project.deliver(f"sales/{day}.csv", sales)
        self.duckdb.run(LOAD)

    def assert_alike(self):
        def public(project):
            # A load that fails is audited too, and so takes an audit key.
            accidents = ("audit_key", "created_audit_key", "updated_audit_key", "received_at", "modified_at")
            tables = ("fact_sales_history", "dim_customer", "dim_datafeed", "lateetl_receipts")
            return contents(project, lambda name: name in tables or "_work_" in name, without=accidents)

        assert_same(public(self.trino), public(self.duckdb))
        assert self.totals(self.trino) == self.totals(self.duckdb)

    def totals(self, project):
        with glance_at_warehouse(project.star) as warehouse:
            return warehouse.state.of("sales").totals

    @contextmanager
    def doomed_process(self, *arguments):
        """With a short lease, so that the next run need not wait long."""
        usual = self.trino.settings
        self.trino.settings = usual.replace("{", '{"lease": "5s", ', 1)
        self.trino.model(MODEL)
        try:
            with self.process(*arguments) as process:
                yield process
        finally:
            self.trino.settings = usual
            self.trino.model(MODEL)

    @contextmanager
    def process(self, *arguments):
        command = [sys.executable, *map(str, arguments)]
        with subprocess.Popen(command, cwd=self.trino.folder, stderr=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                process.kill()
