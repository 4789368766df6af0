"""Delivered data must not stay outside the warehouse, where its mode and `forget` do not reach."""

import json
import subprocess
import sys

from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.scratch import ScratchFolder

MODEL = "dimensions: {c: {source: c, key: [k], columns: {k: integer, born: date}}}"
KILLED = """
import os
from lateetl_assets.warehouse.scratch import ScratchFolder
with ScratchFolder() as folder:
    (folder / "rows.csv").write_text("Ann")
    os._exit(9)
"""


def test_the_note_for_those_who_wait_is_private_and_goes_with_the_turn(project):
    project.model(MODEL)
    project.deliver("c/1.csv", "k,born\n1,01/02/1984\n")
    assert "01/02/1984" in project.run("load", 1)
    locks = project.folder / "warehouse.duckdb.locks"
    assert [file.name for file in locks.iterdir() if b"1984" in file.read_bytes()] == []
    (project.folder / "warehouse.duckdb").chmod(0o600)
    with open_warehouse(project.star):
        assert json.loads((locks / "holder.json").read_text())["state"]
        assert (locks / "holder.json").stat().st_mode & 0o777 == 0o600


def test_a_load_removes_what_killed_ones_left_and_nothing_in_use(project, monkeypatch):
    (scratch := project.folder / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    project.model(MODEL)
    project.deliver("c/1.csv", "k,born\n")
    project.write("warehouse.duckdb.tmp/duckdb_temp_storage-0.tmp", "Ann")
    subprocess.run([sys.executable, "-c", KILLED], check=False)
    assert [file.name for file in scratch.glob("*/*")] == ["rows.csv"]
    with ScratchFolder() as in_use:
        (in_use / "mine.csv").touch()
        project.run("load")
        assert [file.name for file in scratch.glob("*/*")] == ["mine.csv"]
    assert [*scratch.iterdir(), *project.folder.glob("*.tmp")] == []
