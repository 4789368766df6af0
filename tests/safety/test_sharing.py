import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Timer

import duckdb
import pytest

from lateetl_assets.errors import WarehouseError
from lateetl_assets.intake.sources.files import FileReader
from lateetl_assets.operations.loader import load
from lateetl_assets.warehouse.opening import glance_at_warehouse, open_warehouse

MODEL = "dimensions:\n  c: {source: c, key: [id], columns: {id: text}}\n"
MEMBERS = "SELECT id FROM dim_c WHERE c_key > 0 ORDER BY id"
HOLD = """
import duckdb, sys
with duckdb.connect(sys.argv[1], read_only=True):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def loaded(project):
    project.model(MODEL)
    project.deliver("c/1.csv", "id\na\n")
    project.run("load")
    project.deliver("c/2.csv", "id\nb\n")
    return project


def test_a_load_waits_for_another_program_and_then_names_it(loaded):
    command = [sys.executable, "-c", HOLD, loaded.folder / "warehouse.duckdb"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        loaded.model(MODEL + "lock_timeout: 0s")
        assert f"(PID {holder.pid}). Gave up after 0 s" in loaded.run("load", 1)
        loaded.model(MODEL)
        Timer(0.3, holder.stdin.close).start()
        loaded.run("load")
    assert loaded.rows(MEMBERS) == [("a",), ("b",)]


def test_a_connection_in_the_same_program_is_named(loaded):
    loaded.model(MODEL + "lock_timeout: 0s")
    with duckdb.connect(loaded.folder / "warehouse.duckdb"):
        assert "another connection in this program" in loaded.run("load", 1)


def test_threads_take_turns(loaded):
    star = loaded.star
    with ThreadPoolExecutor(6) as threads:
        loads = [threads.submit(load, star) for _ in range(3)]
        reads = [threads.submit(loaded.rows, MEMBERS) for _ in range(3)]
    assert sorted(each.result().tables["c"].status for each in loads) == ["loaded", "unchanged", "unchanged"]
    assert all(each.result() in ([("a",)], [("a",), ("b",)]) for each in reads)


def test_opening_twice_in_one_thread_does_not_hang(loaded):
    with open_warehouse(loaded.star), pytest.raises(WarehouseError, match="already open in this thread"):
        load(loaded.star)


def test_a_glance_during_a_load_sees_what_was_last_committed(loaded):
    is_midway, may_go_on = Event(), Event()

    def write():
        with open_warehouse(loaded.star) as warehouse:
            with warehouse.transaction():
                warehouse.state.set("step", 1)
            with warehouse.transaction():
                warehouse.state.set("step", 2)
                warehouse.state.save()
                is_midway.set()
                may_go_on.wait(30)

    with ThreadPoolExecutor(1) as threads:
        threads.submit(write)
        assert is_midway.wait(30)
        with glance_at_warehouse(loaded.star) as warehouse:
            assert (warehouse.state.get("step"), warehouse.state.of("c").received) == (1, 1)
            assert f"PID {os.getpid()}" in warehouse.busy_with
        loaded.run("status")
        may_go_on.set()
    (loaded.folder / "warehouse.duckdb").unlink()
    with open_warehouse(loaded.star), glance_at_warehouse(loaded.star) as warehouse:
        assert warehouse.is_new


def test_a_file_that_changes_while_it_is_read_is_never_half_loaded(loaded, monkeypatch):
    read = FileReader.read

    def read_and_append(*arguments):
        read(*arguments)
        loaded.deliver("c/2.csv", "id\nb\nc\n")

    with monkeypatch.context() as patch:
        patch.setattr(FileReader, "read", read_and_append)
        assert "it changed while it was being read" in loaded.run("load", 1)
    assert loaded.rows(MEMBERS) == [("a",)]
    loaded.run("load")
    assert loaded.rows(MEMBERS) == [("a",), ("b",), ("c",)]


def test_a_restored_backup_catches_up(loaded):
    loaded.run("backup backups/1.duckdb")
    assert "never replaces" in loaded.run("backup warehouse.duckdb", 2)
    loaded.run("load")
    (loaded.folder / "backups/1.duckdb").replace(loaded.folder / "warehouse.duckdb")
    (loaded.folder / "landing/c/1.csv").unlink()
    assert loaded.rows(MEMBERS) == [("a",)]
    loaded.run("load")
    assert loaded.rows(MEMBERS) == [("a",), ("b",)]
