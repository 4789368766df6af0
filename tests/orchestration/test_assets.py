import dagster as dg
import duckdb
import pytest

from lateetl_assets import build_definitions
from lateetl_assets.errors import ModelError, UsageError
from lateetl_assets.orchestration.deployment import AssetOptions
from lateetl_assets.orchestration.rehearsal import RehearsedRun
from lateetl_assets.orchestration.resources import DuckDBWarehouseResource, TrinoWarehouseResource
from tests.orchestration.shop import PRODUCT, SALE, SHOP, VISIT


def graph(definitions):
    specs = definitions.resolve_all_asset_specs()
    return {s.key.to_user_string(): sorted(dep.asset_key.to_user_string() for dep in s.deps) for s in specs}


def test_each_fact_is_downstream_of_its_dimensions_and_its_sources_asset(project):
    project.model(SHOP + "sources: {products: {asset: erp/products}}")
    assert graph(build_definitions(project.folder)) == {
        "erp/products": [],
        "dim_product": ["erp/products"],
        "source_stores": [],
        "dim_store": ["source_stores"],
        "source_sales": [],
        "fact_sales": ["dim_product", "source_sales"],
        "source_visits": [],
        "fact_visits": ["dim_store", "source_visits"],
    }


def test_sources_whose_names_are_not_ascii_stay_apart(project):
    project.model(SHOP.replace("source: sales", "source: 销售").replace("source: visits", "source: 访问"))
    definitions = build_definitions(project.folder)
    dg.Definitions.validate_loadable(definitions)
    assert len(graph(definitions)) == 8


def test_a_run_gives_metadata_and_checks_that_can_run_alone(unattended):
    shop = unattended(SHOP + "automation: {preview_rows: 5}", checks=True)
    shop.drop("sales/1.csv", SALE + "2,2024-03-04,![x](y)\n")
    shop.drop("products/1.csv", PRODUCT)
    shop.drop("visits/1.csv", VISIT)
    result = shop.materialize()

    sales = shop.metadata("fact_sales")
    assert (sales["dagster/row_count"], sales["received"], sales["queued"]) == (1, 2, 1)
    assert {each.name: each.type for each in sales["dagster/column_schema"].columns}["day"] == "DATE"
    assert [each.data["day"] for each in sales["preview"].records] == ["2024-03-04"]
    assert [each.data["missing_key"] for each in sales["waiting_for"].records] == ["![x](y)"]
    assert shop.project.rows("SELECT DISTINCT run_id FROM dim_audit") == [(result.run_id,)]

    job = shop.repository.get_job("lateetl_load")
    evaluated = {each.asset_check_key for each in result.get_asset_check_evaluations()}
    assert evaluated == job.asset_layer.asset_graph.asset_check_keys
    queue, failed = [each for each in result.get_asset_check_evaluations() if not each.passed]
    assert (queue.check_name, failed.asset_key) == ("queue", dg.AssetKey("fact_visits"))

    alone = job.get_subset(asset_selection=set(), asset_check_selection={failed.asset_check_key})
    result = alone.execute_in_process(instance=shop.instance)
    [again] = result.get_asset_check_evaluations()
    assert (again.passed, again.metadata["rate"].value) == (False, 1.0)
    assert not result.get_asset_materialization_events()


def test_a_materialization_says_which_past_months_it_restated(unattended):
    shop = unattended(SHOP)
    shop.drop("products/1.csv", PRODUCT)
    shop.drop("sales/1.csv", SALE)
    shop.materialize()
    assert "restatements" not in shop.metadata("fact_sales")

    header, row = SALE.splitlines()
    shop.drop("sales/2.csv", f"{header}\n9{row}\n")
    shop.materialize()
    sales = shop.metadata("fact_sales")
    assert sales["restated_months"] == "2024-03"
    assert [(each.data["change"], each.data["rows"]) for each in sales["restatements"].records] == [
        ("1 new", 1)
    ]
    shop.materialize()
    assert "restatements" not in shop.metadata("fact_sales")


def test_a_refused_file_fails_the_run_and_holds_back_only_its_facts(unattended):
    shop = unattended(SHOP)
    shop.drop("products/1.csv", "name\nKettle\n")
    shop.drop("sales/1.csv", SALE)
    shop.drop("visits/1.csv", VISIT)
    run = RehearsedRun("", shop.materialize())
    assert "products/1.csv was refused" in run.failure
    assert "sales waits" in run.failure
    assert "fact_visits" in run.materialized
    assert not {"dim_product", "fact_sales"} & {*run.materialized}


def test_the_replay_and_verify_jobs(unattended):
    shop = unattended(SHOP.replace("when_missing: unknown}", "when_missing: discard}"))
    shop.drop("visits/1.csv", VISIT)
    shop.materialize("fact_visits")
    shop.drop("stores/1.csv", "store_id\nS1\n")
    shop.materialize("dim_store")
    assert shop.execute(dg.RunRequest(job_name="lateetl_replay")).success
    assert shop.metadata("fact_visits")["active"] == 1
    assert shop.execute(dg.RunRequest(job_name="lateetl_verify")).success

    with duckdb.connect(shop.project.folder / "warehouse.duckdb") as connection:
        connection.execute("DELETE FROM dim_store WHERE store_key > 0")
    assert "visits" in RehearsedRun("", shop.execute(dg.RunRequest(job_name="lateetl_verify"))).failure


def test_two_stars_merge_beside_a_projects_own_definitions(project):
    @dg.asset(deps=[["uk", "fact_sales"]])
    def sales_count(uk_warehouse: DuckDBWarehouseResource) -> dg.MaterializeResult:
        with uk_warehouse.get_connection(read_only=True) as connection:
            [(count,)] = connection.execute("SELECT count(*) FROM fact_sales").fetchall()
        return dg.MaterializeResult(metadata={"count": count})

    project.model(SHOP)
    project.deliver("products/1.csv", PRODUCT)
    project.deliver("sales/1.csv", SALE)
    elsewhere = {"warehouse": DuckDBWarehouseResource(database=str(project.folder / "uk.duckdb"))}
    merged = dg.Definitions.merge(
        dg.Definitions([sales_count], resources={"warehouse": "the project's own"}),
        build_definitions(project.folder, elsewhere, name="uk"),
        build_definitions(project.folder, assets={"sales": AssetOptions(key="marts/sales")}),
    )
    dg.Definitions.validate_loadable(merged)
    assert graph(merged)["marts/sales"] == ["dim_product", "source_sales"]

    keys = [dg.AssetKey.from_user_string(key) for key in ("uk/dim_product", "uk/fact_sales", "sales_count")]
    result = merged.resolve_implicit_global_asset_job_def().execute_in_process(asset_selection=keys)
    assert result.asset_materializations_for_node("sales_count")[0].metadata["count"].value == 1
    assert not (project.folder / "warehouse.duckdb").exists()


def test_a_connection_has_its_settings_and_lets_go_after_an_error(tmp_path):
    resource = DuckDBWarehouseResource(database=str(tmp_path / "w.duckdb"), connection_config={"threads": 1})
    with pytest.raises(duckdb.Error), resource.get_connection() as connection:
        connection.execute("SELECT nothing")
    with resource.get_connection() as connection:
        assert connection.execute("SELECT current_setting('threads')").fetchall() == [(1,)]


def test_a_trino_resource_overrules_the_model(project, monkeypatch):
    monkeypatch.setenv("SCHEMA", "live")
    project.model(
        SHOP
        + "warehouse: {host: localhost, catalog: lake, schema: dev, staging: {catalog: hive, location: /s}}"
    )
    resource = TrinoWarehouseResource(schema_name=dg.EnvVar("SCHEMA"), staging_location="/t")
    placed = resource.process_config_and_initialize().place(project.star).model.warehouse
    assert (str(placed), placed.staging.location) == ("lake.live on localhost", "/t")
    assert build_definitions(project.folder, {"warehouse": resource}).resolve_job_def("lateetl_maintenance")

    with pytest.raises(ModelError, match="host") as refusal:
        TrinoWarehouseResource(host="ann:s3cret@localhost").place(project.star)
    assert "s3cret" not in str(refusal.value)


def test_a_sources_address_is_shown_without_its_password(project):
    project.model(SHOP + "landing: sftp://ann:s3cret@127.0.0.1/in")
    said = " ".join(spec.description for spec in build_definitions(project.folder).resolve_all_asset_specs())
    assert "sftp://127.0.0.1/in/sales/" in said
    assert "s3cret" not in said


def test_freshness_comes_from_the_model(project):
    project.model(SHOP.replace("source: sales", "source: sales\n    freshness: 1d"))
    policies = {s.key.path[0]: s.freshness_policy for s in build_definitions(project.folder).assets[0].specs}
    assert policies.pop("fact_sales").fail_window.days == 1
    assert not any(policies.values())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"assets": {"sale": AssetOptions()}}, "Did you mean sales"),
        ({"assets": {"sales": AssetOptions(key="dim_store")}}, "same asset key"),
        ({"name": "my star"}, "letters, digits and _"),
        ({"resources": {"warehouse": "w.duckdb"}}, "DuckDBWarehouseResource"),
    ],
)
def test_a_wrong_call_is_explained(project, options, message):
    project.model(SHOP)
    with pytest.raises(UsageError, match=message):
        build_definitions(project.folder, **options)
