"""The real daemon as teams run it: PostgreSQL, a pool, `run_retries`, run monitoring and their own jobs."""

import secrets
import time

import dagster as dg
import pytest

from lateetl_assets.orchestration import runs
from lateetl_assets.warehouse.opening import open_warehouse
from tests.orchestration.served import Served, drop, free_port, wait_for
from tests.orchestration.shop import PRODUCT, SALE, SHOP
from tests.trino.cluster import postgres

pytestmark = pytest.mark.system

EVENTUALLY = 240
SETTINGS = """
storage: {postgres: {postgres_url: "URL"}}
concurrency: {pools: {default_limit: 1}}
run_queue: {dequeue_interval_seconds: 1}
run_retries: {enabled: true, max_retries: 1}
run_monitoring: {enabled: true, poll_interval_seconds: 5}
"""
# Its name starts like those of our jobs, and it has our step before its own.
WITH_A_SLOW_JOB = """
import time
from pathlib import Path

import dagster as dg

from lateetl_assets import build_definitions

FOLDER = Path(__file__).parent


@dg.asset(deps=["dim_store"])
def export():
    (FOLDER / "exporting").touch()
    while not (FOLDER / "exported").exists():
        time.sleep(0.5)


job = dg.define_asset_job("lateetl_export", ["dim_store", "export"], executor_def=dg.in_process_executor)


@dg.sensor(job=job, minimum_interval_seconds=2, default_status=dg.DefaultSensorStatus.RUNNING)
def once():
    return dg.RunRequest(run_key="once") if (FOLDER / "export").exists() else None


defs = dg.Definitions.merge(build_definitions(FOLDER), dg.Definitions([export], sensors=[once], jobs=[job]))
"""


@pytest.fixture
def served(project):
    project.model(SHOP + "automation: {dead_after: 10s, backoff: 1s, retries: 2}")
    project.deliver("products/1.csv", PRODUCT)
    project.deliver("sales/1.csv", SALE)
    port, password = free_port(), secrets.token_hex(16)
    url = f"postgresql+psycopg2://lake:{password}@127.0.0.1:{port}/postgres"
    with postgres(port, password), Served(project, SETTINGS.replace("URL", url)) as served:
        project.write("definitions.py", WITH_A_SLOW_JOB)
        yield served


def test_a_killed_run_a_lasting_failure_and_a_slow_neighbour(project, served):
    instance = served.instance

    def loads():
        return instance.get_runs(dg.RunsFilter(job_name="lateetl_load"))[::-1]

    def is_idle():
        return all(run.is_finished for run in loads())

    # While the warehouse is held, the run cannot finish before it is killed.
    with open_warehouse(project.star):
        served.start_daemon()
        wait_for(served.working, EVENTUALLY)
        served.kill("dagster-daemon")
    [killed] = served.working()
    assert instance.event_log_storage.get_concurrency_run_ids() == {killed.run_id}
    served.start_daemon()
    wait_for(lambda: served.figure("fact_sales", "active") == 1 and is_idle(), EVENTUALLY)
    assert instance.get_run_by_id(killed.run_id).is_failure
    assert not instance.event_log_storage.get_concurrency_run_ids()

    (project.folder / "export").touch()
    wait_for((project.folder / "exporting").exists, EVENTUALLY)
    earlier = len(loads())
    drop(project, "products/caf\udce9.csv", PRODUCT)
    wait_for(lambda: len(loads()) >= earlier + 3 and is_idle(), EVENTUALLY)
    # Long enough for a further retry, Dagster's or ours, and for the slow job to pass `dead_after`.
    time.sleep(15)
    attempts = loads()[earlier:]
    assert all(run.is_failure for run in attempts)
    assert [(run.tags.get("dagster/retry_number"), run.tags.get(runs.ATTEMPT_TAG)) for run in attempts] == [
        (None, None),
        ("1", None),
        (None, "3"),
    ]

    (project.folder / "exported").touch()
    slow = dg.RunsFilter(job_name="lateetl_export")
    wait_for(lambda: all(run.is_finished for run in instance.get_runs(slow)), EVENTUALLY)
    assert [run.is_success for run in instance.get_runs(slow)] == [True]
    project.run("verify")
