from datetime import timedelta

import dagster as dg
import pytest

from lateetl_assets.errors import WarehouseError
from lateetl_assets.orchestration import runs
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


def test_a_users_job_that_is_past_our_step_delays_nothing(shop):
    tags = {runs.STAR_TAG: "lateetl", "lateetl/lateetl_step": "done"}
    shop.instance.add_run(dg.DagsterRun("nightly", status=Status.STARTED, tags=tags))
    shop.drop("products/1.csv", PRODUCT)
    shop.materialize("dim_product")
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
    [run] = shop.run_until_idle()
    assert "the disk is full" in run.failure

    # Dagster dates each failure by the real clock, so each wait counts from about the same moment.
    failed_at, attempts = shop.now, []
    for minutes in (55, 65, 115, 125, 1000):
        shop.now = failed_at + timedelta(minutes=minutes)
        attempts.append([run.result.dagster_run.tags[runs.ATTEMPT_TAG] for run in shop.tick()])
    assert attempts == [[], ["2"], [], ["3"], []]


@pytest.mark.parametrize(
    ("tags", "attempts"),
    [
        ({"dagster/will_retry": "true"}, []),
        ({"dagster/will_retry": "false", "dagster/retry_number": "1"}, ["3"]),
        ({"dagster/will_retry": "false", "dagster/retry_number": "2"}, []),
    ],
)
def test_the_instances_own_retries_go_first_and_count(shop, tags, attempts):
    tags = runs.tags(shop.deployment, "arrival") | tags
    shop.instance.add_run(dg.DagsterRun("lateetl_load", status=Status.FAILURE, tags=tags))
    shop.now += timedelta(days=1)
    requests = shop.ask("retries")
    assert [each.tags[runs.ATTEMPT_TAG] for each in requests] == attempts
    assert all(each.tags["dagster/max_retries"] == "0" for each in requests)


def test_a_check_turns_when_its_age_is_reached_and_back_when_the_member_comes(unattended):
    def queue_check():
        found = (each for run in shop.run_until_idle() for each in run.result.get_asset_check_evaluations())
        return [each.passed for each in found if each.check_name == "queue"]

    limits = "source: sales\n    checks: {queue: {max_age: 1h, max_rate: 1}}"
    shop = unattended(SHOP.replace("source: sales", limits), checks=True)
    shop.drop("sales/1.csv", SALE)
    assert queue_check() == [True]
    shop.now += timedelta(minutes=59)
    assert queue_check() == []
    shop.now += timedelta(minutes=1)
    assert queue_check() == [False]
    assert len(shop.instance.fetch_materializations(dg.AssetKey("fact_sales"), limit=5).records) == 1
    shop.now += timedelta(days=1)
    assert queue_check() == []
    assert "Rows are queued: 1 in fact_sales" in shop.skipped["arrivals"]
    shop.drop("products/1.csv", PRODUCT)
    assert queue_check() == [True]
