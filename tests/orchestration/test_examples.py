import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest

from lateetl_assets.orchestration.rehearsal import RehearsedRun
from tests.project import Project

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"


@pytest.mark.system
def test_the_retail_story(project):
    printed = " ".join(project.run("demo").split())
    in_order = [
        "2 C3 True High Street",
        "3 C2 False Derby Unknown",
        "4 2024-03-04 ordered_on has not arrived",
        "1 2 product P3",
        "2 C3 False Bath High Street 2024-03-05",
        "4 C2 False Derby High Street 2024-03-04",
        "3 C2 False Derby Station Kiosk",
        "1 2 P3 False 20.00 2.00",
        "1 C1 False York",
        "Sensor retries materialized dim_product, fact_order_lines.",
        "3 2 P9 True 10.00 1.00",
    ]
    assert sorted(in_order, key=printed.index) == in_order
    assert not any(project.folder.iterdir())


@pytest.mark.system
def test_the_demo_leaves_a_warehouse_and_its_history(project):
    project.write("kept/.lateetl-demo", "")
    project.write("kept/retail/left_over.txt", "")
    project.run("demo --folder kept")
    with dg.DagsterInstance.from_config(str(project.folder / "kept" / "dagster")) as instance:
        assert [run.is_success for run in instance.get_runs()] == [True] * 5
        assert not instance.telemetry_enabled

    retail = Project(project.folder / "kept" / "retail")
    retail.run("verify")
    assert retail.rows(
        """
        SELECT order_id, city, store_id, shipped_date_key FROM fact_orders
        JOIN dim_customer USING (customer_key) JOIN dim_store USING (store_key) ORDER BY order_id
        """
    ) == [
        (1, "York", "S1", -2),
        (2, "Bath", "S1", 20240305),
        (3, "Derby", "S2", -2),
        (4, "Derby", "S1", 20240304),
    ]
    assert retail.rows("SELECT count(*), sum(freight) FROM fact_order_lines") == [(6, 18)]
    assert retail.rows("SELECT product_id FROM dim_product WHERE is_inferred") == [("P9",)]
    assert retail.rows("SELECT count(*) FROM fact_clicks") == [(4,)]


def test_the_demo_replaces_no_folder_but_its_own(project):
    project.write("work/notes.txt", "mine")
    assert "not a demo's" in project.run("demo --folder work", exit_code=2)
    assert (project.folder / "work" / "notes.txt").exists()


def test_the_clinical_story(project):
    shutil.copy(EXAMPLES / "clinical" / "lateetl.yaml", project.folder)
    for delivery in sorted((EXAMPLES / "clinical" / "deliveries").iterdir()):
        shutil.copytree(delivery, project.folder / "landing", dirs_exist_ok=True)
        project.run("load")
    assert project.rows(
        """
        SELECT dim_patient.name, measurement, value_number, value_text FROM fact_results
        JOIN dim_patient USING (patient_key) JOIN dim_metadata USING (metadata_key) ORDER BY 1, 2
        """
    ) == [
        ("Mira Holt", "Glucose", 142, None),
        ("Mira Holt", "Potassium", 4.1, None),
        ("Tomas Lind", "Culture", None, "Escherichia coli"),
        ("Tomas Lind", "Potassium", None, "haemolysed"),
    ]


@pytest.mark.parametrize("environment", ["local", "production"])
def test_the_code_location_reads_the_models_beside_the_data(monkeypatch, tmp_path, environment):
    monkeypatch.setenv("LATEETL_ENV", environment)
    monkeypatch.setattr("resources.DATA", tmp_path)
    for name in ("retail", "clinical"):
        (tmp_path / name).mkdir()
        model = (EXAMPLES / name / "lateetl.yaml").read_text()
        (tmp_path / name / "lateetl.yaml").write_text(model.replace("  clicks:", "  taps:"))
    definitions = runpy.run_path(str(ROOT / "definitions.py"))["defs"]
    dg.Definitions.validate_loadable(definitions)
    assert {sensor.default_status for sensor in definitions.sensors} == {dg.DefaultSensorStatus.RUNNING}
    specs = {spec.key.to_user_string(): spec for spec in definitions.resolve_all_asset_specs()}
    assert {"retail/fact_taps", "clinical/laboratory_windows"} < specs.keys()
    assert "make demo-flights" in specs["flights/not_played"].description


@pytest.mark.system
def test_other_stories_play_from_the_command_line(tmp_path):
    command = [Path(sys.executable).with_name("lateetl"), "demo", EXAMPLES / "clinical"]
    played = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Escherichia coli" in played.stdout
    assert not played.stderr


@pytest.mark.system
def test_a_year_of_flights(unattended, project):
    def deliver(name):
        shutil.copytree(project.folder / "deliveries" / name, project.folder / "landing", dirs_exist_ok=True)

    runpy.run_path(str(EXAMPLES / "flights" / "prepare.py"))["prepare"](project.folder / "deliveries")
    flights = unattended((EXAMPLES / "flights" / "lateetl.yaml").read_text(), checks=True)

    deliver("1_flights")
    assert flights.materialize().success
    assert flights.metadata("fact_flights")["queued"] == 336_776

    deliver("2_published")
    assert flights.materialize().success
    assert flights.metadata("fact_flights")["queued"] == 7_602
    waiting_for = flights.metadata("fact_flights")["waiting_for"].records
    assert {each.data["missing_key"] for each in waiting_for} == {"BQN", "PSE", "SJU", "STT"}

    deliver("3_caribbean")
    assert flights.materialize("dim_airport").success
    retry = RehearsedRun("retries", flights.execute(*flights.ask("retries")))
    assert retry.materialized == ["fact_flights"]
    assert flights.metadata("fact_flights")["active"] == 336_776
    assert project.rows("SELECT count(*) FROM fact_flights WHERE plane_key = -1") == [(2_512,)]
    inferred = "fact_flights JOIN dim_plane USING (plane_key) WHERE is_inferred"
    assert project.rows(f"SELECT count(*), count(DISTINCT plane_key) FROM {inferred}") == [(50_094, 721)]

    flagged = "fact_flights JOIN dim_audit USING (audit_key) WHERE failed_expectation"
    assert project.rows(f"SELECT count(*), min(dep_delay), max(dep_delay) FROM {flagged}") == [
        (43, -43, 1301)
    ]

    checks = {each.check_name: each.metadata for each in retry.result.get_asset_check_evaluations()}
    assert checks["unknown_plane"]["rate"].value == pytest.approx(2_512 / 336_776, abs=1e-4)
    assert checks["inferred_plane"]["rate"].value == pytest.approx(50_094 / 336_776, abs=1e-4)

    assert flights.ask("retries") == []
    audit = project.rows("SELECT * FROM dim_audit")
    assert flights.materialize().success
    assert project.rows("SELECT * FROM dim_audit") == audit
    project.run("verify")
