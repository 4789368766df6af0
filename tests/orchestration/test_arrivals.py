from datetime import timedelta

import dagster as dg
import duckdb
import pytest

from lateetl_assets.errors import LateEtlError
from lateetl_assets.intake.sources.landing import list_landed
from lateetl_assets.orchestration import watching
from lateetl_assets.orchestration.arrivals import LONGEST_HOLD
from lateetl_assets.orchestration.rehearsal import TICK
from tests.orchestration.shop import PRODUCT, SALE, SHOP, VISIT


def asked(shop):
    """Tick the arrival sensor alone, and give the assets that it asks for."""
    shop.now += TICK
    return [[key.path[0] for key in request.asset_selection] for request in shop.ask("arrivals")]


@pytest.fixture
def shop(unattended):
    """The sensor's first run, which takes every table, is over."""
    shop = unattended(SHOP)
    shop.drop("stores/0.csv", "store_id\nS0\n")
    assert asked(shop) == []
    assert asked(shop) == [["dim_product", "dim_store", "fact_sales", "fact_visits"]]
    shop.instance.add_run(
        dg.DagsterRun(
            "lateetl_load",
            status=dg.DagsterRunStatus.SUCCESS,
            tags={"lateetl/star": "lateetl", "lateetl/cause": "arrival"},
        )
    )
    return shop


def test_a_delivery_asks_once_for_just_the_assets_that_it_affects(shop):
    shop.drop("sales/1.csv", SALE)
    assert [asked(shop) for _ in range(3)] == [[], [["fact_sales"]], []]
    shop.drop("products/1.csv", PRODUCT)
    assert [asked(shop) for _ in range(3)] == [[], [["dim_product", "fact_sales"]], []]
    assert not (shop.project.folder / "warehouse.duckdb").exists()


def test_temporary_and_hidden_files_are_ignored(shop):
    for name in ("1.csv.part", ".1.csv", "~$1.xlsx"):
        shop.drop(f"sales/{name}", SALE)
    assert [asked(shop) for _ in range(3)] == [[], [], []]


@pytest.mark.parametrize("skew", [0, -3600, 3600])
def test_a_file_is_left_while_it_grows_whatever_its_writers_clock(shop, skew):
    for rows in range(1, 4):
        shop.drop("sales/1.csv", SALE * rows, at=shop.now + timedelta(seconds=skew))
        assert asked(shop) == []
    assert asked(shop) == [["fact_sales"]]


def test_a_large_source_is_listed_only_when_it_may_have_changed(shop, monkeypatch):
    listed = []
    monkeypatch.setattr(watching, "MANY_FILES", 2)
    monkeypatch.setattr(watching, "WATCHED_FILES", 1)
    monkeypatch.setattr(
        watching, "list_landed", lambda *about: listed.append(about[1]) or list_landed(*about)
    )

    def ticks(*paths):
        for path in paths:
            shop.drop(path, SALE)
        listed.clear()
        return [each for _ in range(3) for each in asked(shop)]

    assert ticks("sales/a/old.csv", "sales/a/older.csv") == [["fact_sales"]]
    assert ticks() == []
    assert "sales" not in listed
    assert ticks("sales/a/new.csv") == [["fact_sales"]]
    assert ticks("sales/a/new.csv") == [["fact_sales"]]
    assert ticks("sales/a/old.csv") == []
    shop.now += watching.BETWEEN_LISTINGS
    assert ticks() == [["fact_sales"]]


def test_a_rewritten_file_starts_one_run(shop):
    for content in (SALE, SALE * 2):
        shop.drop("sales/1.csv", content)
        assert [asked(shop) for _ in range(3)] == [[], [["fact_sales"]], []]


@pytest.mark.parametrize("many_files", [1, 2000])
def test_a_file_that_keeps_its_size_and_time_is_still_seen_to_be_replaced(shop, monkeypatch, many_files):
    monkeypatch.setattr(watching, "MANY_FILES", many_files)
    written_at = shop.now
    for content in (SALE, SALE.replace("P1", "P2")):
        shop.drop("sales/1.csv", content, at=written_at)
        assert [asked(shop) for _ in range(3)] == [[], [["fact_sales"]], []]


def test_a_file_that_never_rests_holds_back_no_other(shop):
    shop.drop("sales/1.csv", SALE)
    answers = []
    for rows in range(1, 4):
        shop.drop("sales/log.csv", SALE * rows)
        answers.append(asked(shop))
    assert answers == [[], [["fact_sales"]], []]


def test_the_cursor_stays_small(shop):
    for number in range(200):
        shop.drop(f"sales/2024-03-04/part-{number}.csv", SALE)
    sizes = []
    for _ in range(3):
        asked(shop)
        sizes.append(len(shop.cursors["arrivals"]))
    assert sizes[0] < 1500
    assert sizes[-1] < 600


def test_a_listing_that_fails_only_for_the_sensor_discards_no_fact(unattended, monkeypatch):
    def list_or_fail(landing, name, source):
        if name == "stores":
            raise LateEtlError("503")
        return list_landed(landing, name, source)

    shop = unattended(SHOP.replace("when_missing: unknown}", "when_missing: discard}"))
    shop.drop("stores/1.csv", "store_id\nS1\n")
    shop.drop("visits/1.csv", VISIT)
    asked(shop)
    monkeypatch.setattr(watching, "list_landed", list_or_fail)
    shop.run_until_idle()
    assert shop.metadata("fact_visits")["active"] == 1


def test_a_fact_waits_for_a_dimension_that_is_being_written_but_not_for_ever(shop):
    shop.drop("sales/1.csv", SALE)
    shop.drop("visits/1.csv", VISIT)
    answers = []
    for pause in (0, 0, 0, 1):
        shop.now += pause * LONGEST_HOLD
        shop.drop("products/1.csv", PRODUCT)
        answers.append(asked(shop))
    assert answers == [[], [["fact_visits"]], [], [["fact_sales"]]]


def test_an_automated_run_leaves_unsettled_files_and_a_manual_one_does_not(unattended):
    shop = unattended(SHOP)
    shop.drop("products/1.csv", PRODUCT)
    asked(shop)
    shop.drop("products/growing.csv", "product_id\nP2")
    shop.now += TICK
    [request] = shop.ask("arrivals")
    shop.drop("products/newer.csv", "product_id\nP3")
    shop.execute(request)
    assert shop.metadata("dim_product")["members"] == 1
    shop.materialize("dim_product")
    assert shop.metadata("dim_product")["members"] == 3


def test_mending_a_refused_file_loads_the_facts_that_waited(unattended):
    shop = unattended(SHOP)
    shop.drop("products/1.csv", "name\nKettle\n")
    shop.drop("sales/1.csv", SALE)
    assert [run.success for run in shop.run_until_idle()] == [False]
    shop.now += timedelta(hours=1)
    assert shop.loads() == []
    for said in shop.skipped.values():
        assert said.startswith("dim_product has 1 refused file, which holds back fact_sales.")
    shop.drop("products/1.csv", PRODUCT)
    assert shop.loads() == [["dim_product", "fact_sales"]]
    assert shop.skipped["arrivals"] == "Nothing is new."
    assert shop.metadata("fact_sales")["active"] == 1


def test_a_source_that_cannot_be_listed_holds_back_only_its_own_tables(unattended):
    shop = unattended(SHOP)
    shop.drop("products/caf\udce9.csv", PRODUCT)
    shop.drop("visits/1.csv", VISIT)
    assert all("Rename the file" in run.failure for run in shop.run_until_idle())
    assert shop.metadata("fact_visits")["active"] == 1


def test_a_table_is_polled_and_materialized_only_if_it_changed(unattended, project):
    def execute(statement):
        with duckdb.connect(project.folder / "warehouse.duckdb") as connection:
            connection.execute(statement)

    execute("CREATE TABLE raw_products AS SELECT 'P1' AS product_id")
    shop = unattended(SHOP + "sources: {products: {table: raw_products}}\nautomation: {poll: 1w}")
    shop.loads()
    shop.now += timedelta(weeks=1)
    assert shop.loads() == [[]]
    execute("INSERT INTO raw_products VALUES ('P2')")
    shop.now += timedelta(weeks=1)
    assert shop.loads() == [["dim_product"]]


def test_a_table_with_an_asset_is_read_when_that_is_materialized(unattended):
    shop = unattended(SHOP + "sources: {products: {table: raw_products, asset: erp/products}}")
    assert asked(shop) == []
    shop.instance.report_runless_asset_event(dg.AssetMaterialization(["erp", "products"]))
    assert "dim_product" in asked(shop)[0]
    shop.now += timedelta(days=1)
    assert asked(shop) == []


def test_a_query_on_the_models_own_tables_follows_them(unattended):
    days = "  day: {source: days, key: [day], columns: {day: date}}\nfacts:"
    query = "sources: {days: {query: SELECT DISTINCT day FROM fact_visits}}\nautomation: {poll: 520w}"
    shop = unattended(SHOP.replace("facts:", days) + query)
    assert dg.AssetKey("fact_visits") in shop.repository.asset_graph.get(dg.AssetKey("dim_day")).parent_keys
    shop.run_until_idle()

    shop.drop("visits/1.csv", VISIT)
    assert shop.loads() == [["fact_visits", "dim_day"]]
    shop.now += TICK
    shop.drop("visits/2.csv", "id,day,store_id\n2,2024-03-05,S1\n")
    shop.materialize("fact_visits")
    shop.now += TICK
    shop.execute(*shop.ask("retries"))
    assert shop.metadata("dim_day")["members"] == 2
    assert shop.ask("retries") == []


def test_a_correction_with_the_old_size_and_time_is_loaded(unattended):
    shop = unattended(SHOP)
    written_at = shop.now
    for content in (VISIT, VISIT.replace("03-04", "03-05")):
        shop.drop("visits/1.csv", content, at=written_at)
        assert shop.loads() == [["fact_visits"]]
    assert shop.project.rows("SELECT date_key FROM fact_visits") == [(20240305,)]
