"""What Dagster is given to show, and to keep."""

from datetime import timedelta
from pathlib import Path

import dagster as dg
import pytest

from lateetl_assets import build_definitions
from lateetl_assets.errors import ModelError
from lateetl_assets.orchestration.rehearsal import RehearsedRun
from tests.orchestration.shop import PRODUCT, SALE, SHOP, VISIT

EXAMPLES = Path(__file__).parents[2] / "examples"
INFERRING = SHOP.replace("when_missing: unknown}", "when_missing: infer}")
EVERY_KIND_OF_COLUMN = """
codesets:
  wards: {codes: {a: A}, when_missing: unknown}
dimensions:
  account:
    source: accounts
    key: [id]
    columns: {id: text, agent: {type: text, scd: 3}, income: {type: text, scd: 5}, city: {type: text, scd: 6}}
    references: {manager: {dimension: branch, key: [branch_id], when_missing: infer}}
  branch: {source: branches, key: [id], columns: {id: text}}
facts:
  stays:
    source: stays
    append_only: true
    columns: {ward: {type: text, codeset: wards, description: Where the patient lay.}}
    references: {account: {key: [account_id], when_missing: infer}}
"""


def test_an_asset_says_its_grain_its_policies_and_what_it_reads(project):
    project.model(
        SHOP.replace("source: sales", "source: sales\n    description: Till *receipts*.")
        + 'sources: {products: {table: erp.products}, visits: {files: "web/*.csv"}}'
    )
    specs = build_definitions(project.folder).resolve_all_asset_specs()
    said = {spec.key.path[-1]: spec.description for spec in specs}
    assert said["fact_sales"].startswith("Till *receipts*.\n\nOne row per `id`.")
    assert "`product` is missing is left out, and waits in `queue_sales`" in said["fact_sales"]
    assert "After 2 days it loads as Unknown" in said["fact_sales"]
    assert "key is `product_id`" in said["dim_product"]
    assert "`erp.products`" in said["source_products"]
    assert f"`{project.folder}/landing/sales/`" in said["source_sales"]
    assert f"`{project.folder}/landing/web/*.csv`" in said["source_visits"]


@pytest.mark.parametrize("model", [EVERY_KIND_OF_COLUMN, "retail", "clinical"])
def test_every_column_of_ours_has_a_description(unattended, model):
    shop = unattended(model if "\n" in model else (EXAMPLES / model / "lateetl.yaml").read_text())
    (shop.project.folder / "landing").mkdir()
    assert shop.materialize().success
    star = shop.deployment.star
    for name, table in star.tables.items():
        users = table.declared.columns if name in {*star.model.dimensions, *star.model.facts} else {}
        for column in shop.metadata(table.table)["dagster/column_schema"].columns:
            if column.name in users:
                assert column.description == (users[column.name].description.text or None)
            else:
                assert column.description, f"{table.table}.{column.name}"


@pytest.mark.parametrize("freshness", ["", "freshness: 999d, "])
def test_a_dimension_is_reported_and_checked_when_a_fact_infers_a_member(unattended, freshness):
    shop = unattended(INFERRING.replace("store: {source", f"store: {{{freshness}source"), checks=True)
    shop.drop("stores/1.csv", "store_id\nS0\n")
    assert shop.loads() == [["dim_store"]]
    shop.drop("visits/1.csv", VISIT)
    [run] = shop.run_until_idle()
    # Its own feed has brought nothing, so it must not look fresh.
    assert ("dim_store" in run.materialized) == (not freshness)
    fetch = shop.instance.fetch_observations if freshness else shop.instance.fetch_materializations
    told = fetch(dg.AssetKey("dim_store"), limit=1).records[0].asset_event.metadata
    assert [told[name].value for name in ("dagster/row_count", "inferred")] == [2, 1]

    def overdue(run):
        found = run.result.get_asset_check_evaluations()
        return [each.metadata["overdue"].value for each in found if each.check_name == "overdue_members"]

    assert overdue(run) == [0]
    shop.now += timedelta(days=365)
    assert [overdue(run) for run in shop.run_until_idle()] == [[1]]


@pytest.mark.parametrize(("freshness", "materialized"), [("", ["fact_sales"]), ("freshness: 1d", [])])
def test_a_change_of_a_dimension_does_not_make_a_fact_fresh(unattended, freshness, materialized):
    shop = unattended(SHOP.replace("source: sales", f"source: sales\n    {freshness}"))
    shop.drop("products/1.csv", PRODUCT)
    shop.drop("sales/1.csv", SALE)
    shop.run_until_idle()
    shop.drop("products/2.csv", "product_id\nP2\n")
    assert shop.loads() == [["dim_product", *materialized]]


def test_a_queue_says_how_much_waits_and_whom_to_ask(unattended):
    shop = unattended((EXAMPLES / "retail" / "lateetl.yaml").read_text())
    shop.drop("orders/1.csv", "order_id,ordered_on,due_on,shipped_on,freight,customer_id,store_id\n")
    lines = "".join(f"99,{line},P{line},1000.25\n" for line in range(12))
    shop.drop("order_lines/1.csv", f"order_id,line,product_id,amount\n{lines}")
    shop.materialize()
    told = shop.metadata("fact_order_lines")
    assert told["waiting"].startswith(
        "12 rows, amount 12,003.00. Due: 12 keys from products, 1 key from orders."
    )
    first = told["waiting_for"].records[0].data
    assert (first["waits_for"], first["missing_key"], first["due_from"]) == ("orders", "99", "orders")


def test_a_run_logs_a_summary_and_no_false_complaint(unattended):
    shop = unattended(SHOP, checks=True)
    shop.drop("sales/1.csv", SALE)
    logged = "\n".join(each.user_message for each in shop.instance.all_logs(shop.materialize().run_id))
    assert "fact_sales: loaded, with 1 new row. Now 1 queued." in logged
    assert "fact_sales fails its check queue" in logged
    assert "did not yield" not in logged


def test_the_event_log_gets_no_value_of_an_attribute(unattended):
    shop = unattended(
        SHOP.replace("{product_id: text}", "{product_id: text, name: text, born: date}"), checks=True
    )
    shop.drop("products/1.csv", "product_id,name,born\nP1,Zelda,2001-02-03\nP2,Bo,Zelda O'Neill\n")
    shop.drop("products/no_header.csv", "P3,Zelda,2001-02-03\n")
    run = RehearsedRun("", shop.materialize())
    assert "no_header.csv was refused" in run.failure
    assert "line 3: born" in shop.metadata("dim_product")["warnings"].records[0].data["warning"]
    assert "Zelda" not in dg.serialize_value(shop.instance.all_logs(run.result.run_id))


def test_a_refused_model_is_named(project):
    project.write("shop.yaml", SHOP)
    project.deliver("products/1.csv", PRODUCT)
    project.deliver("sales/1.csv", SALE)
    project.run("load --model shop.yaml")
    project.write("shop.yaml", SHOP.replace("id: integer", "id: date"))
    job = build_definitions(project.folder / "shop.yaml").resolve_job_def("lateetl_load")
    run = RehearsedRun("", job.execute_in_process(raise_on_error=False))
    assert str(project.folder / "shop.yaml") in run.failure

    project.write("empty.yaml", "landing: here")
    with pytest.raises(ModelError, match=r"empty\.yaml: the model has no dimension"):
        build_definitions(project.folder / "empty.yaml")
