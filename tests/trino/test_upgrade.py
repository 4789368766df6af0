"""A format 1 warehouse on Trino is converted as one on DuckDB is."""

from contextlib import closing

import pytest

from lateetl_assets.errors import WarehouseError
from lateetl_assets.warehouse.duckdb.engine import DuckDBEngine, connect
from lateetl_assets.warehouse.migrations.stored import stored_columns
from lateetl_assets.warehouse.sql import sql
from lateetl_assets.warehouse.trino.engine import TrinoEngine
from lateetl_assets.warehouse.trino.opening import open_trino
from tests.safety import depot
from tests.safety.test_formats import thawed
from tests.trino.comparing import assert_same, contents

pytestmark = pytest.mark.trino


def copy_tables(source, target):
    """As they are stored, with no help from today's layout."""
    with closing(DuckDBEngine(connect(source.folder / "warehouse.duckdb", read_only=True))) as file:
        listing = sql("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'")
        with open_trino(target.star, False) as cluster, cluster.transaction():
            for (name,) in file.rows(listing):
                columns = stored_columns(file, name)
                cluster.create_table(name, columns)
                if name != "dim_date":
                    cluster.insert_values(name, columns, file.rows(sql("SELECT * FROM $name", name=name)))


def test_format_1_is_upgraded_whole_or_not_at_all(on_trino, on_duckdb, monkeypatch):
    def fail_last(engine, name, *rest, upgrade=TrinoEngine.upgrade_table, **keys):
        if name == "lateetl_receipts":
            raise WarehouseError("the store is full")
        upgrade(engine, name, *rest, **keys)

    on_trino.model(depot.MODEL)
    copy_tables(thawed("1-depot", on_duckdb), on_trino)
    with monkeypatch.context() as patch:
        patch.setattr(TrinoEngine, "upgrade_table", fail_last)
        assert "the store is full" in on_trino.run("backup unused.duckdb", 1)

    def converted(project):
        return contents(project, lambda name: name.startswith(("lateetl_re", "lateetl_gone", "lateetl_rows")))

    on_duckdb.run("backup upgraded.duckdb")
    assert_same(converted(on_trino), converted(on_duckdb))
