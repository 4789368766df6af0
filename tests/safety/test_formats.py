"""Warehouses that other releases wrote, and readers that are not this DuckDB.

To freeze the current format, before a release changes it: `python -m tests.safety.test_formats`
"""

import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from pathlib import Path

import duckdb
import pytest

from lateetl_assets.errors import WarehouseError
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.opening import FORMAT_VERSION, open_warehouse
from tests.project import Project
from tests.safety import depot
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
    """The shop after its first day, with its deliveries, and the depot with none of them."""
    for name, fill, kept in (
        (f"{FORMAT_VERSION}", lambda project: open_shop(project, days=1), ["landing"]),
        (f"{FORMAT_VERSION}-depot", lambda project: depot.open_depot(project, depot.KEEPING), []),
    ):
        with (
            tempfile.TemporaryDirectory() as folder,
            tarfile.open(FROZEN / f"{name}.tar.xz", "w:xz") as archive,
        ):
            fill(Project(Path(folder)))
            for each in ("lateetl.yaml", "warehouse.duckdb", *kept):
                archive.add(
                    Path(folder, each), each, filter=lambda it: it.replace(uname="", gname="", deep=False)
                )


def thawed(name, project):
    with tarfile.open(FROZEN / f"{name}.tar.xz") as archive:
        archive.extractall(project.folder, filter="data")
    (project.folder / "landing").mkdir(exist_ok=True)
    return project


def public_rows(project):
    with duckdb.connect(project.folder / "warehouse.duckdb", read_only=True) as connection:
        names = (
            name
            for (name,) in connection.execute("SHOW TABLES").fetchall()
            if not name.startswith("lateetl_")
        )
        return {name: Counter(connection.execute(f"FROM {name}").fetchall()) for name in [*names]}


def current(project):
    """Format 1 stored each row of a fact's snapshot again, so its history and its counts are longer."""
    return {
        name: rows
        for name, rows in contents(project).items()
        if name.startswith(("dim_", "fact_")) and "history" not in name
    }


def test_format_1_is_read_untouched_and_upgraded_whole(project):
    thawed("1-depot", project)
    before, stored = public_rows(project), (project.folder / "warehouse.duckdb").read_bytes()
    for command in ("status", "verify", "plan", "explain trips 1", "explain van V1", "report", "queue"):
        assert "model has changed" not in project.run(command)
    assert "re-keyed from van_key 71 on 2024-06-02" in project.run("explain trips 3")
    assert (project.folder / "warehouse.duckdb").read_bytes() == stored
    with open_warehouse(project.star) as warehouse:
        assert warehouse.state.get("format") == FORMAT_VERSION
    # Format 1 did not notice when a log dropped a reject.
    [reject] = before["rejects_scans"]
    assert public_rows(project) == before | {"rejects_scans": Counter([(*reject[:4], False, *reject[5:])])}
    project.run("verify")


def test_an_upgrade_that_fails_changes_nothing(project, monkeypatch):
    def fail_last(engine, name, *rest, upgrade=Engine.upgrade_table, **keys):
        if name == "lateetl_receipts":
            raise WarehouseError("the disk is full")
        upgrade(engine, name, *rest, **keys)

    def as_stored(query):
        with duckdb.connect(project.folder / "warehouse.duckdb", read_only=True) as connection:
            return connection.execute(query).fetchall()

    thawed("1-depot", project)
    layout = as_stored(listing := "FROM duckdb_columns() SELECT table_name, column_name, data_type")
    monkeypatch.setattr(Engine, "upgrade_table", fail_last)
    assert "the disk is full" in project.run("load", 1)
    assert as_stored(listing) == layout
    assert as_stored("SELECT value FROM lateetl_state WHERE name = 'format'") == [("1",)]


@pytest.mark.system
def test_format_1_goes_on_loading_with_its_files_gone(project, new_project):
    upgraded, fresh = thawed("1-depot", project), new_project()
    upgraded.model(depot.KEEPING)
    depot.open_depot(fresh, depot.KEEPING)
    for each in (upgraded, fresh):
        depot.play(each, depot.LATER_DAYS, "2024-07")
    assert current(upgraded) == current(fresh)
    assert upgraded.rows("SELECT van_key FROM dim_van WHERE van_id = 'V1' ORDER BY valid_from")[:2] == [
        (70,),
        (71,),
    ]
    for each in (upgraded, fresh):
        [(first,)] = each.rows("SELECT min(datafeed_key) FROM dim_datafeed WHERE path = 'scans/gate.csv'")
        each.run(f"retract scans/gate.csv --delivery {first}")
        each.run("retract vans/2024-02-01.csv stock/2024-01-03.csv")
    assert current(upgraded) == current(fresh)


def test_a_version_that_format_1_did_not_keep_for_a_deletion_is_asked_for(project):
    thawed("1-depot", project).model(
        depot.KEEPING.replace("deleted: void", "deleted: void\n    version_at: revision")
    )
    assert "for 1 row, what the revision of a deletion needs" in project.run("load", 2)
    project.deliver("trips/all.csv", depot.FIRST_DAYS[1][0]["trips/all.csv"])
    project.run("load")
    assert project.rows("SELECT trip_id, status FROM fact_trips") == [(1, "late")]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION))
def test_a_warehouse_of_each_format_loads_on(version, new_project, loaded_shop):
    """If this fails after a change to what is stored, raise FORMAT_VERSION and convert the old format."""
    project = thawed(version, new_project())
    project.model(MODEL + "timezone: UTC\nsources: {products: {nulls: [none]}}")
    deliver(project, SECOND_DAY)
    assert load(project).ok
    assert contents(project) == contents(loaded_shop)


def test_format_1_follows_a_snowflakes_history_with_nothing_new(new_project):
    upgraded, fresh = thawed(1, new_project()), new_project()
    assert len(upgraded.rows("FROM dim_customer WHERE customer_id = 'C2'")) == 1
    assert load(upgraded, day=0).ok
    open_shop(fresh, days=1)
    assert len(upgraded.rows("FROM dim_customer WHERE customer_id = 'C2'")) == 2
    assert contents(upgraded) == contents(fresh)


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
