import time
from datetime import timedelta

import dagster as dg
import pytest

from lateetl_assets.errors import WarehouseError
from lateetl_assets.model.declarations import Model
from lateetl_assets.model.schedule import Automation
from lateetl_assets.model.star import Star
from lateetl_assets.orchestration import runs
from lateetl_assets.orchestration.deployment import Deployment
from tests.orchestration.shop import PRODUCT, SALE, SHOP

Status = dg.DagsterRunStatus


@pytest.fixture
def shop(unattended):
    """One sale is queued."""
    shop = unattended(SHOP + "automation: {retries: 2, backoff: 1h}")
    shop.drop("sales/1.csv", SALE)
    shop.materialize("fact_sales")
    return shop


def test_a_fact_is_retried_once_and_only_when_its_dimension_really_changed(shop):
    shop.materialize("dim_product")
    assert shop.ask("retries") == []

    shop.drop("products/1.csv", PRODUCT)
    # The second materialization changes nothing, and must not hide the first.
    shop.materialize("dim_product")
    shop.materialize("dim_product")
    [request] = shop.ask("retries")
    assert request.asset_selection == [dg.AssetKey("fact_sales")]
    assert shop.ask("retries") == []

    shop.execute(request)
    assert shop.metadata("fact_sales")["active"] == 1
    assert shop.ask("retries") == []


def test_a_change_during_the_facts_run_is_not_lost(shop):
    running = dg.DagsterRun("lateetl_load", status=Status.STARTED, tags={runs.STAR_TAG: "lateetl"})
    shop.instance.add_run(running)
    shop.drop("products/1.csv", PRODUCT)
    shop.materialize("dim_product")
    assert shop.ask("retries") == []
    shop.instance.report_run_canceled(running)
    assert len(shop.ask("retries")) == 1


def test_the_sensor_wakes_when_a_wait_runs_out(shop):
    shop.now += timedelta(days=2, seconds=-1)
    assert shop.ask("retries") == []
    shop.now += timedelta(seconds=1)
    shop.execute(*shop.ask("retries"))
    assert shop.project.rows("SELECT product_key FROM fact_sales") == [(-1,)]
    assert shop.ask("retries") == []


def test_a_failed_run_is_retried_with_backoff_up_to_the_cap(shop, monkeypatch):
    def fail(*_, **__):
        raise WarehouseError("the disk is full")

    monkeypatch.setattr("lateetl_assets.orchestration.resources.open_warehouse", fail)
    [run] = shop.settle()
    assert "the disk is full" in run.failure

    # Dagster dates each failure by the real clock, so each wait counts from about the same moment.
    failed_at, attempts = shop.now, []
    for minutes in (55, 65, 115, 125, 1000):
        shop.now = failed_at + timedelta(minutes=minutes)
        attempts.append([run.result.dagster_run.tags[runs.ATTEMPT_TAG] for run in shop.tick()])
    assert attempts == [[], ["2"], [], ["3"], []]


def test_only_our_silent_runs_are_ended(project, tmp_path):
    project.model(SHOP)
    brief = Automation.model_construct(dead_after=timedelta(seconds=1.5))
    star = Star.of(Model.model_copy(project.star.model, update={"automation": brief}), project.folder)
    deployment, ours = Deployment(star), {runs.STAR_TAG: "lateetl"}
    started = {
        "killed": dg.DagsterRun("lateetl_load", status=Status.STARTED, tags=ours),
        "clicked": dg.DagsterRun("any", status=Status.STARTED, asset_selection={dg.AssetKey("dim_store")}),
        "alive": dg.DagsterRun("lateetl_load", status=Status.STARTED),
        "past our step": dg.DagsterRun("any", status=Status.STARTED, tags=ours | {runs.STEP_TAG: "done"}),
        "another's": dg.DagsterRun("any", status=Status.STARTED),
    }
    with dg.instance_for_test(temp_dir=str(tmp_path)) as instance:
        for run in started.values():
            instance.add_run(run)
        with runs.heartbeat(deployment, instance, started["alive"].run_id):
            time.sleep(1.6)
            runs.unfinished_runs(deployment, instance)
        ended = [name for name, run in started.items() if instance.get_run_by_id(run.run_id).is_failure]
        for run in started.values():
            instance.delete_run(run.run_id)
    assert ended == ["killed", "clicked"]
