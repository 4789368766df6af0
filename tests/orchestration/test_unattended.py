"""The real daemon, web server and browser."""

import re
import shutil

import dagster as dg
import pytest

from lateetl_assets.warehouse.opening import open_warehouse
from tests.orchestration.served import Served, drop, wait_for
from tests.orchestration.shop import PRODUCT, SALE, SHOP, VISIT

pytestmark = pytest.mark.system

EVENTUALLY = 120
WITHOUT_A_QUEUE = """
telemetry: {enabled: false}
run_coordinator: {module: dagster.core.run_coordinator, class: DefaultRunCoordinator}
"""


def test_files_alone_keep_the_warehouse_right_even_after_a_kill(project):
    limits = "source: sales\n    checks: {queue: {max_age: 5s, max_rate: 1}}"
    project.model(SHOP.replace("source: sales", limits) + "automation: {dead_after: 15s, backoff: 1s}")
    with Served(project) as served:
        served.start_daemon()

        drop(project, "sales/1.csv", SALE)
        wait_for(lambda: served.verdicts("fact_sales", "queue") == [True, False], EVENTUALLY)
        assert served.figure("fact_sales", "queued") == 1
        drop(project, "products/1.csv", PRODUCT)
        wait_for(lambda: served.verdicts("fact_sales", "queue") == [True, False, True], EVENTUALLY)
        assert served.figure("fact_sales", "active") == 1

        wait_for(lambda: all(run.is_success for run in served.instance.get_runs()), EVENTUALLY)
        # While the warehouse is held, the run cannot finish before it is killed.
        with open_warehouse(project.star):
            drop(project, "sales/2.csv", "id,day,product_id\n2,2024-03-05,P2\n")
            wait_for(served.working, EVENTUALLY)
            served.kill("dagster-daemon")
        [killed] = served.working()
        assert killed.status == dg.DagsterRunStatus.STARTED

        drop(project, "products/2.csv", "product_id\nP2\n")
        served.start_daemon()
        wait_for(lambda: served.figure("fact_sales", "active") == 2, EVENTUALLY)
        assert served.instance.get_run_by_id(killed.run_id).is_failure

    project.run("verify")
    sales = "SELECT id, product_id FROM fact_sales JOIN dim_product USING (product_key) ORDER BY id"
    assert project.rows(sales) == [(1, "P1"), (2, "P2")]


def test_windows_run_under_a_daemon_with_no_settings(project):
    project.model(SHOP + "sources: {sales: {window: {every: 1d}}}")
    project.deliver("sales/1.csv", SALE)
    project.deliver("products/1.csv", PRODUCT)
    project.deliver("visits/1.csv", VISIT)
    with Served(project, settings="") as served:
        served.start_daemon()
        wait_for(lambda: served.figure("sales_windows", "late_files") == 1, EVENTUALLY)
        wait_for(lambda: served.figure("fact_visits", "active") == 1, EVENTUALLY)
        assert served.figure("fact_sales", "active") == 1
        assert not any(run.is_failure for run in served.instance.get_runs())
    project.run("verify")


def test_a_click_on_materialize_runs_the_assets_and_their_checks(project):
    from playwright.sync_api import expect, sync_playwright

    project.model(SHOP + "sources: {sales: {window: {every: 1h}}, stores: {window: {every: 1d}}}")
    project.deliver("stores/1.csv", "store_id\nS1\n")
    project.deliver("visits/1.csv", VISIT + "2,2024-03-04,S1\n3,2024-03-04,S1\n4,2024-03-04,S9\n")
    with Served(project) as served, sync_playwright() as playwright:
        # With no daemon there are no sensors, so the click alone loads the files.
        project.write("dagster/dagster.yaml", WITHOUT_A_QUEUE)
        served.start_web_server()
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.route(lambda url: not url.startswith(served.url), lambda route: route.abort())
        page.set_default_timeout(EVENTUALLY * 1000)
        page.add_locator_handler(page.get_by_role("button", name="Skip"), lambda button: button.click())

        page.goto(f"{served.url}/locations/definitions.py/asset-groups/lateetl")
        page.get_by_text("fact_visits").first.wait_for()
        page.get_by_role("button", name="Materialize all").click()
        page.get_by_text("Launched run").wait_for()
        page.goto(f"{served.url}/runs/{served.instance.get_runs()[0].run_id}")
        expect(page.get_by_text("Success", exact=True).first).to_be_visible(timeout=EVENTUALLY * 1000)

        page.goto(f"{served.url}/assets/fact_visits?view=checks")
        page.get_by_text("unknown_store", exact=True).first.click()
        rate = page.get_by_role("row").filter(has_text=re.compile(r"^rate\s*0\.25$"))
        expect(rate.first).to_be_visible(timeout=EVENTUALLY * 1000)
