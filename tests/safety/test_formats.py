"""Warehouses that other releases wrote, and readers that are not this DuckDB.

To freeze the current format, before a release changes it: `python -m tests.safety.test_formats`
"""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest

from lateetl_assets.warehouse.opening import FORMAT_VERSION, open_warehouse
from tests.project import Project
from tests.safety.shop import MODEL, SECOND_DAY, contents, deliver, load, open_shop
from tests.scenarios import ROOT

FROZEN = Path(__file__).parent / "formats"
READ_ALL = """
import duckdb, sys
assert duckdb.__version__.startswith("1.")
connection = duckdb.connect(sys.argv[1], read_only=True)
for (name,) in connection.execute("SHOW TABLES").fetchall():
    print(name, len(connection.execute(f'SELECT * FROM "{name}"').fetchall()))
"""


def freeze():
    """The shop after its first day: the model, the deliveries and the warehouse."""
    FROZEN.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        open_shop(Project(Path(folder)), days=1)
        with tarfile.open(FROZEN / f"{FORMAT_VERSION}.tar.xz", "w:xz") as archive:
            for name in ("lateetl.yaml", "landing", "warehouse.duckdb"):
                archive.add(
                    Path(folder, name),
                    name,
                    filter=lambda entry: entry.replace(uname="", gname="", deep=False),
                )


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION))
def test_a_warehouse_of_each_format_loads_on(version, new_project, loaded_shop):
    """If this fails after a change to what is stored, raise FORMAT_VERSION and convert the old format."""
    project = new_project()
    with tarfile.open(FROZEN / f"{version}.tar.xz") as archive:
        archive.extractall(project.folder, filter="data")
    project.model(MODEL + "timezone: UTC\nsources: {products: {nulls: [none]}}")
    deliver(project, SECOND_DAY)
    assert load(project).ok
    assert contents(project) == contents(loaded_shop)


def test_a_newer_format_is_refused_untouched(shop):
    with open_warehouse(shop.star) as warehouse, warehouse.transaction():
        warehouse.state.set("format", FORMAT_VERSION + 1)
    before = (shop.folder / "warehouse.duckdb").read_bytes()
    for command in ("load", "status", "plan", "retract orders/1.csv", "forget customer C1"):
        assert f"has format {FORMAT_VERSION + 1}" in shop.run(command, 1)
    assert (shop.folder / "warehouse.duckdb").read_bytes() == before


def test_a_file_that_is_no_warehouse_is_left_alone(project):
    project.model(MODEL)
    project.write("warehouse.duckdb", "my notes")
    assert "cannot open" in project.run("load", 1)
    assert (project.folder / "warehouse.duckdb").read_text() == "my notes"


@pytest.mark.system
@pytest.mark.parametrize("release", ["1.1.3", "1.4.1"])
def test_duckdb_1_reads_every_table_and_view(release, shop):
    packages = ROOT / ".tools" / f"duckdb-{release}"
    if not packages.exists():
        install = [sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable]
        subprocess.run([*install, "--target", packages, f"duckdb=={release}"], check=True)
    shop.model(MODEL + "publish: copy.duckdb")
    for command in ("load", "forget customer C2"):
        shop.run(command)
        for name in ("warehouse.duckdb", "copy.duckdb"):
            reading = [sys.executable, "-c", READ_ALL, shop.folder / name]
            done = subprocess.run(reading, env={"PYTHONPATH": str(packages)}, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            counts = dict(line.split() for line in done.stdout.splitlines())
            assert {"fact_lines", "dim_customer", "queue_lines", "rejects_orders"} <= counts.keys()
            for table in counts if command == "load" else ["fact_lines"]:
                assert shop.rows(f"SELECT count(*) FROM {table}") == [(int(counts[table]),)]


if __name__ == "__main__":
    freeze()
