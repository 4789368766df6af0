import shutil
from collections import Counter
from datetime import datetime, timedelta

import pytest

from lateetl_assets.inspection.report.history import arrivals, queue_ages
from lateetl_assets.inspection.report.lateness import lateness
from lateetl_assets.warehouse.opening import open_warehouse
from tests.project import Project
from tests.quality import three_weeks, twelve_facts
from tests.quality.measure import measure
from tests.quality.page import Page, words

MARKUP = "</script><img src=x onerror=document.title=1><b>bold</b>"
HEADER = "id,sold,amount,customer_id,product_id"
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
    project.deliver("sales/a.csv", "\n".join([HEADER, *lines, f"7,2024-03-01,{MARKUP},C1,P0"]))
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
    assert ages == {"7 to 30 days": 1}


def test_there_is_no_report_before_the_first_load(project):
    project.model(MODEL)
    assert "lateetl load" in project.run("report", exit_code=2)


def test_a_changed_model_does_not_stop_the_report(shop):
    shop.model(MODEL + "      store: {dimension: customer, key: store_id, when_missing: queue}")
    shop.run("report")
    assert "The model has changed" in (shop.folder / "report.html").read_text(encoding="utf-8")


def test_a_warehouse_with_no_rows_is_not_called_clean(project):
    project.model(MODEL)
    project.run("load")
    page = Page(project, "2024-03-11")
    assert page.headline == "3 of 3 tables need action"
    assert page.notices("sales") == {"Empty": "No row has been received. Ask sales."}


def test_a_corrected_key_is_not_missing(project):
    project.model(MODEL)
    project.deliver("products/0.csv", "product_id\nP0")
    project.deliver("customers/0.csv", "customer_id\nC0")
    for day, rows in (
        (1, "1,2024-03-01,1,CO,P0\n2,2024-03-01,1,C0,PO"),
        (2, "1,2024-03-01,1,C0,P0\n2,2024-03-01,1,C0,P0"),
    ):
        project.deliver(f"sales/{day}.csv", f"{HEADER}\n{rows}")
        project.run(f"load --now 2024-03-0{day}")
    assert Page(project, "2024-04-01").headline == "Nothing needs action"
    assert measure(project, "customer", "overdue_members", now="2024-04-01").passed


def test_rates_leave_out_a_retracted_file(project):
    project.model(MODEL)
    project.deliver("products/0.csv", "product_id\nP0")
    project.deliver("sales/a.csv", f"{HEADER}\n1,2024-03-01,1,C1,P0\n2,2024-03-01,1,C1,P9")
    project.deliver("sales/b.csv", f"{HEADER}\n3,2024-03-01,1,C1,P0\n4,2024-03-01,lots,C1,P0")
    project.run("load --now 2024-03-01")
    project.run("retract sales/b.csv")
    rates = words(Page(project, "2024-03-02").section("fact_sales", "rates"))
    assert "queued 1 50%" in rates and "rejected" not in rates


def test_the_source_to_ask_is_the_one_at_the_end_of_the_chain(project):
    project.model("""
        dimensions:
          region: {source: regions, key: region_id, columns: {region_id: text}}
          store:
            source: stores
            key: store_id
            columns: {store_id: text, region_id: text}
            references: {region: {key: region_id, when_missing: queue}}
        facts:
          orders:
            source: tills
            grain: id
            event_at: sold
            columns: {id: integer, sold: date}
            references: {store: {key: store_id, when_missing: queue}}
          lines:
            source: lines
            grain: [id, line]
            parent: {fact: orders, key: id, inherit: store, when_missing: queue}
            columns: {id: integer, line: integer}
    """)
    project.deliver("stores/1.csv", "store_id,region_id\nS1,South")
    project.deliver("tills/1.csv", "id,sold,store_id\n1,2024-03-01,S1\n2,2024-03-01,S2")
    project.deliver("lines/1.csv", "id,line\n1,1\n99,1")
    project.run("load --now 2024-03-01")
    page = Page(project, "2024-03-02")
    asked = {
        (table, row[0], row[1]): row[-1]
        for table in ("dim_store", "fact_orders", "fact_lines")
        for row in page.rows(table, "keys-queued")
    }
    assert (
        asked.items()
        >= {
            ("dim_store", "region", "South"): "regions",
            ("fact_orders", "store", "S1"): "regions",
            ("fact_orders", "store", "S2"): "stores",
            ("fact_lines", "orders", "99"): "tills",
        }.items()
    )
    assert "Ask regions" in page.notices("store")["Queued"]


def test_a_cut_list_keeps_the_largest_amount_and_says_what_it_left_out(project):
    project.model(MODEL)
    lines = [f"{n},2024-03-01,1,C1,P{n % 23}" for n in range(46)] + ["46,2024-03-01,950000,C1,big"]
    project.deliver("sales/a.csv", "\n".join([HEADER, *lines]))
    for number in range(12):
        bad = [f"{100 + n},2024-03-01,bad{n},C1,P0" for n in range(number + 1)]
        project.deliver(f"sales/bad{number}.csv", "\n".join([HEADER, *bad]))
    project.run("load --now 2024-03-01")
    page = Page(project, "2024-03-02")
    assert ["product", "big", "1", "950,000"] in [row[:4] for row in page.rows("fact_sales", "keys-queued")]
    assert "10 of 24 keys" in page.section("fact_sales", "keys-queued")
    assert "The other 14 are in waiting_sales" in page.section("fact_sales", "keys-queued")
    assert page.rows("fact_sales", "rejects")[0] == [
        "sales/bad11.csv",
        "amount: '…' is not a whole number",
        "12",
        "2",
    ]
    assert "78 rejected rows" in page.section("fact_sales", "rejects")
    assert "The other 2 are in rejects_sales" in page.section("fact_sales", "rejects")
    printed = project.run("status")
    assert " big " in printed and "sales waits for 24 keys in all" in printed


@pytest.fixture
def browse():
    from playwright.sync_api import sync_playwright

    def browse(file, width=1440):
        page = browser.new_context(offline=True, viewport={"width": width, "height": 900}).new_page()
        page.on("request", lambda request: request.url == file.as_uri() or troubles.append(request.url))
        page.on("pageerror", troubles.append)
        page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
        page.goto(file.as_uri())
        return page

    troubles = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browse
        browser.close()
    assert troubles == []


def cut_off(page):
    """With every section open: the texts that stick out of their card, and whatever scrolls sideways."""
    return page.evaluate("""() => {
        document.querySelectorAll("details").forEach(each => each.open = true);
        const edge = each => each.getBoundingClientRect().right;
        return [...document.querySelectorAll(".card *")].filter(each =>
            edge(each) > Math.min(innerWidth, edge(each.closest(".card")))
            || each.clientWidth && each.scrollWidth > each.clientWidth + 1
        ).map(each => each.textContent.trim().slice(0, 60));
    }""")


@pytest.mark.system
def test_it_needs_no_network_and_keeps_text_as_text(shop, browse):
    shop.run("report --now 2024-03-11")
    page = browse(shop.folder / "report.html", 390)
    assert page.locator("#fact_sales .keys-queued td", has_text=MARKUP).count() == 1
    assert page.locator("#fact_sales .held th", has_text="<i>amount").count() == 1
    assert page.locator("script, img, i, td b:text('bold')").count() == 0
    assert page.get_by_text("max_wait: 4d").is_hidden()
    page.get_by_role("link", name="dim_product").click()
    page.get_by_text("max_wait: 4d").wait_for()
    assert cut_off(page) == []


@pytest.mark.system
@pytest.mark.parametrize("story", [three_weeks, twelve_facts], ids=lambda story: story.__name__)
def test_it_fits_a_desk_and_a_phone(project, browse, story):
    """The picture that it leaves in its temporary folder for three_weeks is docs/images/report.png."""
    shop = Project(project.folder / "shop")
    shop.run(f"report --now {story.play(shop).isoformat()}")
    clip = {"x": 0, "y": 0, "width": 1240, "height": 1426}
    browse(shop.folder / "report.html", 1240).screenshot(
        path=project.folder / "report.png", full_page=True, clip=clip
    )
    for width in (1440, 800, 390):
        page = browse(shop.folder / "report.html", width)
        assert page.locator("#overview a").count() == len(shop.star.tables)
        assert cut_off(page) == []
