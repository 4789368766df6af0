"""lateetl in one environment with the tools that teams run beside it. They differ on SQLGlot and DuckDB."""

import sys
from pathlib import Path

import pytest

from tests.adoption.test_installed import CLEAN, UV, run
from tests.scenarios import ROOT

pytestmark = pytest.mark.system

DLT = """
import dlt
pipeline = dlt.pipeline("shop", destination="duckdb", pipelines_dir="pipelines")
pipeline.run([{"id": 1}, {"id": 2}], table_name="orders")
print(pipeline.dataset()["orders"].select("id").where("id", "gt", 1).fetchall())
"""
DBT = """
import dagster as dg
from dagster_dbt import DbtCliResource, dbt_assets
from lateetl_assets import build_definitions

dbt = DbtCliResource(project_dir=".", dbt_executable=%r)

@dbt_assets(manifest=dbt.cli(["parse"]).wait().target_path / "manifest.json")
def marts(context, dbt: DbtCliResource):
    yield from dbt.cli(["run"], context=context).stream()

dg.Definitions.validate_loadable(
    dg.Definitions.merge(build_definitions("."), dg.Definitions([marts], resources={"dbt": dbt}))
)
dg.materialize([marts], resources={"dbt": dbt})
"""


@pytest.fixture
def beside(tmp_path_factory, project, monkeypatch):
    """Installs lateetl with some neighbours, plays the demo there, and gives the folder of programs."""
    for name, value in {
        "DO_NOT_TRACK": "1",
        "DAGSTER_DISABLE_TELEMETRY": "1",
        "RUNTIME__DLTHUB_TELEMETRY": "false",
        "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true",
        "SQLMESH_HOME": str(project.folder / ".sqlmesh"),
    }.items():
        monkeypatch.setitem(CLEAN, name, value)

    def install(neighbours):
        programs = tmp_path_factory.mktemp(neighbours) / "bin"
        run(UV, "venv", "--python", sys.executable, programs.parent)
        pins = Path(__file__).parent / "neighbours" / f"{neighbours}.txt"
        run(UV, "pip", "install", "--python", programs / "python", "-r", pins, ROOT)
        assert "To keep the warehouse" in run(programs / "lateetl", "demo", cwd=project.folder)
        return programs

    return install


def test_dlt_and_dagster_dbt(beside, project):
    programs = beside("dlt")
    assert run(programs / "python", "-c", DLT, cwd=project.folder).strip() == "[(2,)]"

    project.model("dimensions: {c: {source: c, key: [id], columns: {id: text}}}")
    project.deliver("c/1.csv", "id\na\nb\n")
    run(programs / "lateetl", "load", cwd=project.folder)
    project.write("dbt_project.yml", "{name: marts, profile: marts}")
    project.write("profiles.yml", "marts: {target: t, outputs: {t: {type: duckdb, path: warehouse.duckdb}}}")
    project.write("models/members.sql", "SELECT id FROM dim_c WHERE c_key > 0")
    run(programs / "python", "-c", DBT % str(programs / "dbt"), cwd=project.folder)
    assert project.rows("SELECT id FROM members ORDER BY id") == [("a",), ("b",)]


def test_sqlmesh_and_the_oldest_libraries(beside, project):
    programs = beside("sqlmesh")
    run(programs / "sqlmesh", "init", "duckdb", cwd=project.folder)
    run(programs / "sqlmesh", "plan", "--auto-apply", "--no-prompts", cwd=project.folder)
    query = "SELECT 'items: ' || count(*) FROM sqlmesh_example.full_model"
    assert "items: 3" in run(programs / "sqlmesh", "fetchdf", query, cwd=project.folder)
    scenarios = ("tests/test_scenarios.py", "-k", "dimensions or facts")
    run(programs / "python", "-m", "pytest", "-p", "no:cacheprovider", *scenarios, cwd=ROOT)
