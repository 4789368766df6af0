import dagster as dg
from dagster.components.testing import create_defs_folder_sandbox

from lateetl_assets import StarComponent
from tests.orchestration.shop import SHOP

DEFS_YAML = """
type: lateetl_assets.StarComponent
attributes:
  name: shop
  key_prefix: marts/shop
  database: shop.duckdb
  owners: ["team:data"]
  assets:
    sales: {key: finance/sales, group: finance, owners: ["team:finance"]}
"""


def test_a_defs_yaml_is_enough():
    with create_defs_folder_sandbox() as sandbox:
        folder = sandbox.defs_folder_path / "shop"
        folder.mkdir()
        (folder / "defs.yaml").write_text(DEFS_YAML)
        (folder / "lateetl.yaml").write_text(SHOP)
        with sandbox.build_all_defs() as definitions:
            dg.Definitions.validate_loadable(definitions)
            specs = {spec.key.to_user_string(): spec for spec in definitions.resolve_all_asset_specs()}
            assert definitions.resources["shop_warehouse"].database == str(folder / "shop.duckdb")
    assert {key: (spec.group_name, list(spec.owners)) for key, spec in specs.items() if spec.deps} == {
        "marts/shop/dim_product": ("shop", ["team:data"]),
        "marts/shop/dim_store": ("shop", ["team:data"]),
        "marts/shop/fact_visits": ("shop", ["team:data"]),
        "finance/sales": ("finance", ["team:finance"]),
    }


def test_two_scaffolded_stars_load_side_by_side():
    with create_defs_folder_sandbox() as sandbox:
        for name in ("north", "south"):
            sandbox.scaffold_component(StarComponent, defs_path=name)
        with sandbox.build_all_defs() as definitions:
            dg.Definitions.validate_loadable(definitions)
            keys = {key.to_user_string() for key in definitions.resolve_all_asset_keys()}
    assert keys == {
        f"{star}/{asset}"
        for star in ("north", "south")
        for asset in ("dim_customer", "fact_sales", "source_customers", "source_sales")
    }
