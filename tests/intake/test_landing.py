import os
from datetime import datetime

import pytest

from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.intake import Intake
from lateetl_assets.intake.sources.landing import list_landed
from lateetl_assets.model.paths import date_in_path
from lateetl_assets.model.source import Source


def paths(dock, **source):
    return [landed.path for landed in list_landed(str(dock.landing), "s", Source(**source))]


def test_files_are_listed_in_order_without_hidden_and_unfinished_ones(dock):
    assert paths(dock) == []
    skipped = [".a.csv", "~$a.xlsx", "_SUCCESS", "a.csv.TMP", "a.part", "a.crdownload", "_temporary/0/a.csv"]
    for name in ["b.csv", "a/z.csv", "_late.csv", *skipped]:
        dock.put(name, "x")
    dock.path("a/loop").symlink_to(dock.landing / "s")
    assert paths(dock) == ["s/_late.csv", "s/a/z.csv", "s/b.csv"]


def test_patterns_share_a_folder(dock):
    for name in ("airports-1.DAT", "routes.dat", "old/airports.dat", "../airports.dat"):
        dock.put(name, "x")
    assert paths(dock, files="s/airports*.dat") == ["s/airports-1.DAT"]
    assert paths(dock, files=["s/old", "*.dat"]) == ["airports.dat", "s/old/airports.dat"]
    assert len(paths(dock, files="**/airports.dat")) == 2


def test_a_file_that_changes_or_goes_during_a_load_is_noticed(dock):
    for name in "abc":
        dock.put(f"{name}.csv", "x\n1\n")
    os.utime(dock.path("a.csv"), ns=(0, 1_500_000_000))
    feed, intake = dock.feed({"x": "text"}), Intake(dock.engine, str(dock.landing))
    dock.stage(feed, intake)
    a, _, c = dock.deliveries
    assert a.landed.modified_at == datetime(1970, 1, 1, 0, 0, 1, 500000)
    dock.put("a.csv", "x\n2\n")
    dock.path("c.csv").unlink()
    assert intake.changed(feed, dock.deliveries) == [a, c]
    assert intake.fingerprint(feed, a.landed).checksum != a.checksum
    with pytest.raises(Refusal, match="cannot be read"):
        intake.fingerprint(feed, c.landed)


def test_staging_leaves_nothing_behind(dock, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    dock.read("x\n1\n", {"x": "text"})
    assert [path.name for path in tmp_path.iterdir()] == ["landing"]
    assert not dock.engine.local.execute("FROM duckdb_tables() WHERE temporary").fetchall()


def test_many_files_take_few_statements(dock, caplog):
    for number in range(200):
        dock.put(f"{number}.csv", f"x\n{number}\n")
    with caplog.at_level("DEBUG", "lateetl_assets.intake"):
        assert sorted(dock.stage(dock.feed({"x": "integer"}))["x"]) == list(range(200))
    assert 0 < len(caplog.records) <= 3


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("s/stores_2024-03-01.csv", (2024, 3, 1)),
        ("s/20240301_v2.csv", (2024, 3, 1)),
        ("s/2024/03/01/0001.csv", (2024, 3, 1)),
        ("s/2024/3/1.csv", (2024, 3, 1)),
        ("s/year=2024/month=03/day=01/hour=7/a.csv", (2024, 3, 1, 7)),
        ("s/2020-01-01/a_2024_03_01.csv", (2024, 3, 1)),
        ("s/20240301T101530Z.csv", (2024, 3, 1, 10, 15, 30)),
        ("s/2024-03-01 10.15.csv", (2024, 3, 1, 10, 15)),
        ("s/2024-03-01/part-0000-20120101-1b2c-4d3e-8f40-a1b2c3d4e5f6-c000.parquet", (2024, 3, 1)),
        ("s/2024-02-30.csv", None),
        ("s/120240301.csv", None),
        ("s/01-03-2024.csv", None),
    ],
)
def test_date_in_path(path, expected):
    assert date_in_path(path) == (expected and datetime(*expected))
