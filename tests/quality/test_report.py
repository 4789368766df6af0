import shutil
from collections import Counter
from datetime import datetime, timedelta

import pytest

from lateetl_assets.inspection.report.history import arrivals, queue_ages
from lateetl_assets.inspection.report.lateness import lateness
from lateetl_assets.warehouse.opening import open_warehouse
from tests.project import Project
from tests.quality import three_weeks

MARKUP = "</script><img src=x onerror=document.title=1><b>bold</b>"
MODEL = """
dimensions:
  customer: {source: customers, key: customer_id, columns: {customer_id: text}}
  product: {source: products, key: product_id, ignore_case: true, columns: {product_id: text}}
facts:
  sales:
    source: sales
    grain: id
    event_at: sold
    columns: {id: integer, sold: date, "<i>amount": {type: integer, from: amount}}
    references:
      customer: {key: customer_id, when_missing: infer}
      product: {key: product_id, when_missing: queue}
"""


@pytest.fixture
def shop(project):
    """P0 is on time, P1 to P5 are 1, 1, 2, 2 and 3.5 days late, and the last product never comes."""
    project.model(MODEL)
    project.deliver("products/0.csv", "product_id\nP0\nunsold")
    lines = [
        f"{n},2024-03-01,1,C1,{key}" for n, key in enumerate(["p0", "p1", "P2", "P3", "P4", "P5", MARKUP])
    ]
    header = "id,sold,amount,customer_id,product_id"
    project.deliver("sales/a.csv", "\n".join([header, *lines, f"7,2024-03-01,{MARKUP},C1,P0"]))
    project.run("load --now 2024-03-01")
    for now, keys in (("03-02", "P1\nP2"), ("03-03", "P3\nP4"), ("03-04T12:00", "P5")):
        project.deliver(f"products/{now[:5]}.csv", f"product_id\n{keys}")
        project.run(f"load --now 2024-{now}")
    return project


def test_the_figures(shop):
    star, now = shop.star, datetime(2024, 3, 11)
    with open_warehouse(star, read_only=True) as warehouse:
        late = lateness(warehouse, star.dimensions["product"], now)
        customers = lateness(warehouse, star.dimensions["customer"], now)
        [load] = arrivals(warehouse, star.facts["sales"])
        ages = queue_ages(warehouse, star.facts["sales"], now)
    assert (late.on_time, late.delays.total(), late.missing) == (1, 5, {timedelta(days=10): 1})
    assert (late.percentile(0.5), late.percentile(0.95)) == (timedelta(days=2), timedelta(days=3.5))
    assert (late.suggested_wait, late.missing_beyond_suggestion) == (timedelta(days=4), 1)
    assert (customers.missing.total(), customers.suggested_wait) == (1, None)
    assert (load.received, load.rows) == (8, Counter(queued=6, inferred=1, rejected=1))
    assert +Counter(ages) == {"7 to 30 d": 1}


def test_there_is_no_report_before_the_first_load(project):
    project.model(MODEL)
    assert "lateetl load" in project.run("report", exit_code=2)


def test_a_changed_model_does_not_stop_the_report(shop):
    shop.model(MODEL + "      store: {dimension: customer, key: store_id, when_missing: queue}")
    shop.run("report")
    assert "The model has changed" in (shop.folder / "report.html").read_text(encoding="utf-8")


@pytest.fixture
def browse():
    from playwright.sync_api import sync_playwright

    def browse(file):
        page = browser.new_context(offline=True, viewport={"width": 1240, "height": 900}).new_page()
        page.on("request", lambda request: request.url == file.as_uri() or troubles.append(request.url))
        page.on("pageerror", troubles.append)
        page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
        page.goto(file.as_uri())
        page.wait_for_selector(".sankey-link", state="attached")
        return page

    troubles = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browse
        browser.close()
    assert troubles == []


@pytest.mark.system
def test_it_draws_offline_and_keeps_text_as_text(shop, browse):
    shop.run("report --now 2024-03-11")
    page = browse(shop.folder / "report.html")
    assert page.locator(".js-plotly-plot").count() == 4
    assert page.locator("#fact_sales .annotation").all_text_contents() == [
        "active, inferred member 6 (75%)",
        "queued 1 (12.5%)",
        "rejected 1 (12.5%)",
    ]
    assert page.locator("#lateness tr", has_text="product").inner_text().split("\t") == [
        *("product", "1", "5", "1", "2 d", "3.5 d", "4d")
    ]
    assert page.locator("#fact_sales td", has_text=MARKUP).count() == 1
    assert page.locator("#fact_sales th", has_text="<i>amount").count() == 1
    assert page.locator("img, i, td b:text('bold')").count() == 0
    page.get_by_text("sales.rejects").click()
    assert page.get_by_text("is not a whole number").is_visible()


@pytest.mark.system
def test_three_weeks_fit_a_desk_and_a_phone(project, browse):
    """The picture that it leaves in its temporary folder is docs/images/report.png."""
    shop = Project(project.folder / "shop")
    shop.run(f"report --now {three_weeks.play(shop).isoformat()}")
    page = browse(shop.folder / "report.html")
    page.screenshot(path=project.folder / "report.png", full_page=True)
    assert page.locator("#fact_sales .scatterlayer .trace").count() == 5
    for width in (1240, 400):
        page.set_viewport_size({"width": width, "height": 900})
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
