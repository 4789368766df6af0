import shutil
import subprocess
import sys
import tarfile

import duckdb
import pytest

from tests.safety.test_forget import traces
from tests.safety.test_formats import FROZEN
from tests.safety.test_publish import MODEL, deliver, published

NAMES = "SELECT name FROM dim_c WHERE c_key > 0 ORDER BY id"


@pytest.fixture
def backed_up(project):
    project.model(MODEL % "bi/copy.duckdb")
    deliver(project, "a", "Ann")
    project.run("backup b.duckdb")
    deliver(project, "b", "Bo")
    return project


def test_the_next_load_catches_up_and_publishes_afresh(backed_up):
    (backed_up.folder / "landing/c/b.csv").unlink()
    assert "warehouse.duckdb.replaced" in backed_up.run("restore b.duckdb")
    assert backed_up.rows(NAMES) == [("Ann",)]
    # It reaches the audit key that the copy was made at, with other rows.
    deliver(backed_up, "c", "Cy")
    assert published(backed_up) == ["Ann", "Cy"]

    backed_up.run("restore warehouse.duckdb.replaced")
    assert backed_up.rows(NAMES) == [("Ann",), ("Bo",)]


@pytest.mark.parametrize("content", [None, b"garbage" * 5000])
def test_a_lost_or_damaged_warehouse_is_restored(content, backed_up):
    file = backed_up.folder / "warehouse.duckdb"
    file.unlink()
    if content:
        file.write_bytes(content)
    (backed_up.folder / "warehouse.duckdb.wal").write_bytes(b"a stale log")
    backed_up.run("restore b.duckdb")
    backed_up.run("load")
    assert published(backed_up) == ["Ann", "Bo"]


@pytest.mark.parametrize(
    "name", ["none.duckdb", "warehouse.duckdb", "bi/copy.duckdb", "lateetl.yaml", "torn.duckdb"]
)
def test_what_is_no_sound_backup_changes_nothing(name, backed_up):
    whole = (backed_up.folder / "b.duckdb").read_bytes()
    (backed_up.folder / "torn.duckdb").write_bytes(whole[: len(whole) // 2])
    assert name in backed_up.run(f"restore {name}", 1 if name in ("lateetl.yaml", "torn.duckdb") else 2)
    assert backed_up.rows(NAMES) == [("Ann",), ("Bo",)]


def test_a_warehouse_of_an_older_format_is_replaced(project):
    with tarfile.open(FROZEN / "1.tar.xz") as archive:
        archive.extractall(project.folder, filter="data")
    shutil.copy(project.folder / "warehouse.duckdb", project.folder / "b.duckdb")
    with duckdb.connect(project.folder / "warehouse.duckdb") as frozen:
        frozen.execute("""INSERT INTO lateetl_state VALUES ('forgotten members', '{"customer": [["C1"]]}')""")
    project.run("restore b.duckdb")
    assert project.rows("SELECT DISTINCT name FROM dim_customer WHERE customer_id = 'C1'") == [(None,)]


def test_a_program_that_has_the_warehouse_open_is_waited_for(backed_up):
    backed_up.model(MODEL % "bi/copy.duckdb" + "\nlock_timeout: 0s")
    holding = "import duckdb; held = duckdb.connect('warehouse.duckdb', True); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holding], cwd=backed_up.folder, **pipes) as holder:
        holder.stdout.readline()
        assert f"PID {holder.pid}" in backed_up.run("restore b.duckdb", 1)
        holder.communicate(b"\n")
    assert backed_up.rows(NAMES) == [("Ann",), ("Bo",)]


def test_members_forgotten_since_the_backup_stay_forgotten(backed_up):
    deliver(backed_up, "c", "Quintessa")
    backed_up.run("backup c.duckdb")
    deliver(backed_up, "d", "Zebedee")
    backed_up.run("forget c c")
    backed_up.run("forget c d")
    backed_up.run("restore c.duckdb")
    (backed_up.folder / "c.duckdb").unlink()
    assert traces(backed_up, "Quintessa") == []
    backed_up.run("load")
    assert published(backed_up) == ["Ann", "Bo", None, None]


def test_forget_removes_the_warehouse_that_was_replaced(backed_up):
    deliver(backed_up, "c", "Quintessa")
    backed_up.run("restore b.duckdb")
    backed_up.run("load")
    assert "warehouse.duckdb.replaced had forgotten values" in backed_up.run("forget c c")
    assert traces(backed_up, "Quintessa") == []


@pytest.mark.parametrize(
    ("option", "names"), [("", [("Cy",)]), ("--undo-retractions", [("Ann",), ("Bo",), ("Cy",)])]
)
def test_what_was_retracted_since_stays_so(option, names, backed_up):
    backed_up.run("retract c/a.csv c/b.csv")
    for _ in range(2):
        backed_up.run(f"restore b.duckdb {option}")
    deliver(backed_up, "c", "Cy")
    assert backed_up.rows(NAMES) == names
    backed_up.run("verify")


def test_a_file_that_mends_a_retracted_one_follows_the_one_in_the_backup(project):
    project.model("""
        sources: {s: {when_gone: remove}}
        facts: {s: {source: s, grain: [id], columns: {id: integer, n: integer}}}
    """)
    for rows, command in (
        ("1,1\n2,2", "backup b.duckdb"),
        ("1,1\n2,999", "retract s/2024-01-01.csv --delivery 2"),
    ):
        project.deliver("s/2024-01-01.csv", f"id,n\n{rows}\n")
        project.run("load")
        project.run(command)
    project.run("restore b.duckdb")
    project.run("load")
    assert project.rows("SELECT id, n FROM fact_s ORDER BY id") == [(1, 1), (2, 2)]
    project.deliver("s/2024-01-01.csv", "id,n\n1,1\n3,3\n")
    project.run("load")
    assert project.rows("SELECT id, n FROM fact_s ORDER BY id") == [(1, 1), (3, 3)]


def test_maintenance_gives_back_unused_space_and_spares_the_replaced_warehouse(backed_up):
    backed_up.run("restore b.duckdb")
    file = backed_up.folder / "warehouse.duckdb"
    with duckdb.connect(file) as connection:
        connection.execute("CREATE TABLE large AS SELECT random() FROM range(1000000); CHECKPOINT")
        connection.execute("CREATE TABLE mine AS SELECT random() FROM range(50000); CHECKPOINT")
        connection.execute("DROP TABLE large")
    before = file.stat().st_size
    backed_up.run("maintain")
    assert file.stat().st_size < before / 2
    assert (backed_up.rows(NAMES), backed_up.rows("SELECT count(*) FROM mine")) == ([("Ann",)], [(50000,)])
    assert (backed_up.folder / "warehouse.duckdb.replaced").exists()
