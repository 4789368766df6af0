from datetime import datetime, timedelta
from itertools import pairwise

import dagster as dg
import pytest

from lateetl_assets import build_definitions
from lateetl_assets.errors import ModelError
from lateetl_assets.orchestration.windows import Windows
from tests.orchestration.shop import PRODUCT, SALE, SHOP

HOURLY = "{window: {every: 1h, delay: 10m, start: 2024-01-01}}"
SALES_HOURLY = SHOP + f"sources: {{sales: {HOURLY}}}\n"
WAITING = (
    SHOP.replace("source: sales", "source: sales\n    wait_for_dimensions: 30m")
    + f"sources: {{sales: {HOURLY}, products: {HOURLY}}}\n"
)


def at(time):
    return datetime.fromisoformat(f"2024-03-04 {time}")


def due(shop, time):
    """The windows that the sensor asks for at a time, in turn."""
    shop.now, requests = at(time), []
    while more := shop.ask("windows"):
        requests += more
    return requests


def run(shop, time):
    for request in (requests := due(shop, time)):
        assert shop.execute(request).success
    return [f"{each.job_name.split('_')[1]} {each.partition_key[-5:]}" for each in requests]


def test_each_window_is_due_at_its_end_plus_the_delay_and_missed_ones_catch_up(unattended):
    shop = unattended(SALES_HOURLY)
    keys = [
        [each.partition_key[-5:] for each in due(shop, time)]
        for time in ("09:30", "10:09:59", "10:10", "13:15")
    ]
    assert keys == [["08:00"], [], ["09:00"], ["10:00", "11:00", "12:00"]]


def test_windows_never_overlap(unattended):
    shop = unattended(SALES_HOURLY)
    status = dg.DagsterRunStatus.STARTED
    shop.instance.add_run(
        dg.DagsterRun("lateetl_sales_windows", status=status, tags={"lateetl/star": "lateetl"})
    )
    assert due(shop, "10:10") == []


def test_late_early_and_absent_data(unattended):
    def report():
        found = shop.metadata("sales_windows")
        return [found[name] for name in ("result", "files_loaded", "late_files", "early_files")]

    shop = unattended(SALES_HOURLY, at("10:05"))
    shop.drop("sales/2024-03-04T0900.csv", SALE)
    shop.drop("sales/2024-03-04T1300.csv", SALE)
    assert shop.ask("arrivals") == []
    assert run(shop, "10:10") == ["sales 09:00"]
    assert report() == ["Delivered", 1, 0, 1]

    shop.drop("sales/2024-03-04T0930.csv", SALE, at("10:20"))
    shop.drop("sales/undated.csv", SALE, at("11:05"))
    assert run(shop, "11:10") == ["sales 10:00"]
    assert report() == ["Delivered", 2, 1, 1]

    audit = shop.project.rows("SELECT * FROM dim_audit")
    assert run(shop, "12:10") == ["sales 11:00"]
    assert report() == ["No data", 0, 0, 1]
    assert shop.project.rows("SELECT * FROM dim_audit") == audit
    assert len(shop.instance.get_materialized_partitions(dg.AssetKey("sales_windows"))) == 3


def test_a_path_is_dated_by_its_sources_format(unattended):
    shop = unattended(SHOP + 'sources: {sales: {window: {every: 1d}, date_format: "%d/%m/%Y"}}', at("12:00"))
    shop.drop("sales/01-02-2024.csv", SALE, at("11:00"))
    windows = Windows(shop.deployment, "sales")
    assert [windows.dated(each) for each in windows.settled_files(shop.now)] == [datetime(2024, 2, 1)]


def test_a_window_can_be_backfilled_and_loads_unscheduled_dimensions_first(unattended):
    shop = unattended(SALES_HOURLY, at("12:00"))
    shop.drop("sales/2024-03-01T0900.csv", SALE, at("11:00"))
    shop.drop("sales/2024-03-01T1000.csv", SALE, at("11:00"))
    shop.drop("products/1.csv", PRODUCT, at("11:00"))
    shop.execute(dg.RunRequest(job_name="lateetl_sales_windows", partition_key="2024-03-01-09:00"))
    sales = shop.metadata("fact_sales")
    assert (sales["received"], sales["active"]) == (1, 1)


@pytest.mark.parametrize("name", ["2024-03-04T0900.csv", "undated.csv"])
def test_an_early_fact_waits_for_its_dimensions_delivery(unattended, name):
    shop = unattended(WAITING, at("10:00"))
    shop.drop("sales/2024-03-04T0900.csv", SALE)
    assert [each.job_name for each in due(shop, "10:10")] == ["lateetl_products_windows"]
    assert "came early, and waits for products until 2024-03-04 10:40" in shop.skipped["windows"]
    assert due(shop, "10:15") == []
    assert len(shop.instance.fetch_observations(dg.AssetKey("sales_windows"), limit=5).records) == 1

    shop.drop(f"products/{name}", PRODUCT, at("10:20"))
    assert run(shop, "10:21") == ["sales 09:00"]
    assert shop.project.rows("SELECT was_queued FROM fact_sales JOIN dim_audit USING (audit_key)") == [
        (False,)
    ]
    assert shop.metadata("sales_windows")["came_before"] == "products"


def test_after_the_timeout_the_policies_apply(unattended):
    shop = unattended(WAITING, at("10:00"))
    shop.drop("sales/2024-03-04T0900.csv", SALE)
    assert len(due(shop, "10:39")) == 1
    assert run(shop, "10:40") == ["sales 09:00"]
    assert shop.metadata("fact_sales")["queued"] == 1
    assert shop.metadata("sales_windows")["timed_out_on"] == "products"


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/London", "America/Santiago", "Asia/Kolkata"])
@pytest.mark.parametrize("every", ["15m", "1h", "2h", "6h", "1d", "1w"])
def test_windows_tile_time_across_daylight_saving(unattended, zone, every):
    changes = {"America/New_York": ("03-10", "11-03"), "America/Santiago": ("04-07", "09-08")}
    shop = unattended(
        SHOP + f"timezone: {zone}\nsources: {{sales: {{window: {{every: {every}, start: 2024-01-03}}}}}}"
    )
    windows = Windows(shop.deployment, "sales")
    for day in changes.get(zone, ("03-31", "10-27")):
        change = datetime.fromisoformat(f"2024-{day}")
        spans = [windows.holding(change - timedelta(hours=3))]
        while spans[-1].start < change + timedelta(hours=12):
            spans.append(windows.after(spans[-1].end, change))
            assert spans[-1].start == spans[-2].end < spans[-1].end
            assert windows.last_ended_by(spans[-1].end) == spans[-1]
            assert windows.partitions.has_partition_key(spans[-1].key)
        assert all(abs(each.end - each.start - windows.window.every) <= timedelta(hours=1) for each in spans)
        assert all(one.key != other.key for one, other in pairwise(spans))


def test_a_day_ends_at_local_midnight(unattended):
    shop = unattended(
        SHOP
        + "timezone: America/New_York\nsources: {sales: {window: {every: 1d, delay: 2h, start: 2024-01-01}}}"
    )
    windows = Windows(shop.deployment, "sales")
    assert [windows.span(f"2024-03-{day}").due.hour for day in ("09", "10")] == [7, 6]


def test_mistakes_in_windows(project):
    project.model(SHOP + "sources: {sales: {window: {every: 1h, delay: 31m}}}")
    with pytest.warns(UserWarning, match="delay of sales is over half its window"):
        build_definitions(project.folder)
    project.model(SHOP + "sources: {sales: {window: {every: 7m}}}")
    with pytest.raises(ModelError, match="minutes that divide an hour"):
        build_definitions(project.folder)
    project.model(SHOP.replace("source: sales", "source: sales\n    wait_for_dimensions: 30m"))
    with pytest.raises(ModelError, match="need a window"):
        build_definitions(project.folder)


def test_windows_that_start_in_the_future_wait(unattended):
    shop = unattended(SHOP + "sources: {sales: {window: {every: 1w, start: 2024-06-01}}}")
    assert due(shop, "10:00") == []
    assert "2024-06-03 is due at 2024-06-10" in shop.skipped["windows"]
