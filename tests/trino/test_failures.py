"""Whatever happens to a load, the next one ends in the tables of an undisturbed DuckDB."""

import signal
import time

import psutil
import pytest

from lateetl_assets.warehouse.opening import glance_at_warehouse, open_warehouse
from lateetl_assets.warehouse.sql import sql
from lateetl_assets.warehouse.trino.client import Client
from tests.trino.cluster import NODES
from tests.trino.twins import LOAD

pytestmark = pytest.mark.trino

# Runs a load that sends itself a signal just before it commits the fact's rows.
INTERRUPTED_LOAD = """
import os, sys
from lateetl_assets.cli import main
from lateetl_assets.warehouse.trino.journal import Journal

def commit(journal, commit=Journal.commit):
    if any("lateetl_rows_sales" in step for step in journal.steps):
        os.kill(os.getpid(), int(sys.argv[1]))
    commit(journal)

Journal.commit = commit
main(sys.argv[2:])
"""
ENDLESS_INSERT = """
from lateetl_assets.model.reading import read_model
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.sql import sql

with open_warehouse(read_model()) as warehouse, warehouse.transaction():
    warehouse.engine.run(sql("DELETE FROM dim_data_state"))
    warehouse.engine.run(sql(
        "INSERT INTO dim_data_state SELECT max(a.day * b.day * c.day * d.day * e.day), 'endless' "
        "FROM dim_date AS a, dim_date AS b, dim_date AS c, dim_date AS d, dim_date AS e"
    ))
"""


def wait_until(found):
    deadline = time.monotonic() + 300
    while not (result := found()):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return result


def stored_rows(cluster, twins):
    """As a reader sees them, with no lock and no recovery."""
    schema = twins.trino.star.model.warehouse.schema_name
    return cluster.query(f"SELECT count(*) FROM lake.{schema}.lateetl_rows_sales")[0][0]


def test_a_client_killed_with_everything_written_but_the_commit(twins, cluster):
    before = stored_rows(cluster, twins)
    twins.deliver()
    with twins.doomed_process("-c", INTERRUPTED_LOAD, signal.SIGKILL.value, *LOAD.split()) as load:
        assert load.wait() == -signal.SIGKILL
    assert stored_rows(cluster, twins) == before + 2

    # Expiring every snapshot at once must not take away the one that recovery needs.
    twins.trino.run("maintain --keep-days 0")
    assert stored_rows(cluster, twins) == before
    schema = twins.trino.star.model.warehouse.schema_name
    assert cluster.query(f'SELECT count(*) FROM lake.{schema}."lateetl_state$files"') == [(1,)]
    assert cluster.query(f'SELECT count(*) FROM lake.{schema}."lateetl_state$snapshots"') == [(1,)]
    twins.trino.run(LOAD)
    twins.assert_alike()


def test_the_insert_of_a_killed_client_is_ended_before_the_rollback(twins, cluster):
    endless = "SELECT state, error_code FROM system.runtime.queries WHERE query LIKE 'INSERT%''endless''%'"
    with twins.doomed_process("-c", ENDLESS_INSERT):
        wait_until(lambda: ("RUNNING", None) in cluster.query(endless))
    assert ("RUNNING", None) in cluster.query(endless)

    assert twins.trino.rows("SELECT data_state FROM dim_data_state ORDER BY 1") == [
        ("active",),
        ("superseded",),
    ]
    assert set(cluster.query(endless)) == {("FAILED", "ADMINISTRATIVELY_KILLED")}


def test_a_client_that_wakes_after_losing_its_turn_cannot_commit(twins):
    twins.deliver()
    with twins.doomed_process("-c", INTERRUPTED_LOAD, signal.SIGSTOP.value, *LOAD.split()) as sleeper:
        wait_until(lambda: psutil.Process(sleeper.pid).status() == psutil.STATUS_STOPPED)
        twins.trino.run(LOAD)
        sleeper.send_signal(signal.SIGCONT)
        assert sleeper.wait() == 1
        assert "another took over" in sleeper.stderr.read()
    twins.assert_alike()


def test_two_racing_loads(twins):
    twins.deliver()
    load = ("-c", "from lateetl_assets.cli import main; main()", *LOAD.split())
    with twins.process(*load) as first, twins.process(*load) as second:
        warnings = first.communicate()[1] + second.communicate()[1]
        assert (first.returncode, second.returncode) == (0, 0), warnings
    assert "is held by" in warnings
    twins.assert_alike()


def test_a_glance_during_a_load_sees_the_last_commit(twins):
    before = twins.totals(twins.trino)
    with (
        open_warehouse(twins.trino.star) as warehouse,
        pytest.raises(ZeroDivisionError),
        warehouse.transaction(),
    ):
        warehouse.engine.run(sql("DELETE FROM lateetl_state"))
        with glance_at_warehouse(twins.trino.star) as glanced:
            assert "writing since" in glanced.busy_with
            assert glanced.state.of("sales").totals == before
        raise ZeroDivisionError


def test_a_killed_worker(twins, cluster, monkeypatch):
    def rows(client, statement, run=Client.rows):
        result = run(client, statement)
        if statement.startswith('INSERT INTO "lateetl_rows_sales"'):
            cluster.kill("worker2")
        return result

    before = stored_rows(cluster, twins)
    twins.deliver()
    try:
        with monkeypatch.context() as patch:
            patch.setattr(Client, "rows", rows)
            assert "in Trino's query" in twins.trino.run(LOAD, exit_code=1)
    finally:
        cluster.kill("worker2")
        cluster.start("worker2")
        cluster.wait_for(NODES)
    assert stored_rows(cluster, twins) == before
    twins.trino.run(LOAD)
    twins.assert_alike()
