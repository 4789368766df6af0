import json
import os
import shutil
import tarfile
from contextlib import ExitStack
from pathlib import Path

import duckdb
import pytest

from lateetl_assets import IncompleteLoadError, Project, build_definitions
from tests.project import Project as Folder
from tests.safety.test_forget import traces
from tests.safety.test_formats import FROZEN

MODEL = "publish: %s\ndimensions:\n  c: {source: c, key: [id], columns: {id: text, name: text}}"
GATED = MODEL[:-1] + ", checks: {rejects: {severity: error}}}"
MEMBERS = "SELECT count(*) FROM dim_c WHERE c_key > 0"


def deliver(project, key, name, exit_code=0):
    project.deliver(f"c/{key}.csv", f"id,name\n{key},{name}\n")
    return project.run("load", exit_code)


def load_member(project, key, exit_code=0):
    return deliver(project, key, key.upper(), exit_code)


def published(project, path="bi/copy.duckdb"):
    copy = project.folder / path
    with duckdb.connect(":memory:" if copy.is_dir() else copy, read_only=not copy.is_dir()) as reader:
        table = f"'{copy}/dim_c.parquet'" if copy.is_dir() else "dim_c"
        return [
            name
            for (name,) in reader.execute(f"SELECT name FROM {table} WHERE c_key > 0 ORDER BY id").fetchall()
        ]


def test_a_reader_of_the_copy_blocks_nothing_and_sees_one_moment(project):
    project.model(MODEL % "bi/copy.duckdb")
    load_member(project, "a")
    copy = project.folder / "bi/copy.duckdb"
    with duckdb.connect(copy, read_only=True) as reader:
        load_member(project, "b")
        assert reader.execute(MEMBERS).fetchall() == [(1,)]
    with duckdb.connect(copy, read_only=True) as reader:
        assert reader.execute(MEMBERS).fetchall() == [(2,)]
        assert [name for (name,) in reader.execute("SHOW TABLES").fetchall() if "lateetl" in name] == []
    written = copy.stat()
    project.run("load")
    assert (copy.stat().st_mtime_ns, written.st_mode & 0o222) == (written.st_mtime_ns, 0)
    assert {file.name for file in copy.parent.iterdir()} == {"copy.duckdb", ".copy.duckdb.json"}


def test_parquet_files_are_replaced_together(project):
    project.model(MODEL % "bi/star")
    load_member(project, "a")
    load_member(project, "b")
    file = project.folder / "bi/star/dim_c.parquet"
    assert duckdb.connect().execute(f"SELECT count(*) FROM '{file}' WHERE c_key > 0").fetchall() == [(2,)]
    assert len(list((project.folder / "bi").glob(".*/*"))) == len(list(file.parent.iterdir()))


def test_only_the_months_that_changed_are_written_again(project):
    fact = "facts: {s: {source: s, grain: [n], event_at: day, columns: {n: integer, day: date%s}}}"
    folder = project.folder / "bi/star"

    def written_by(command):
        """The months of the fact, and whether the dimension."""
        with ExitStack() as stack:
            # While a file is open, no new one can get its number.
            opened = (
                stack.enter_context(file.open()) for file in folder.glob("**/*.parquet") if file.is_file()
            )
            before = {os.fstat(file.fileno()).st_ino for file in opened}
            project.run(command)
        for table in ("fact_s", "fact_s_history"):
            rows = f"SELECT * FROM {table} ORDER BY ALL"
            files = rows.replace(table, f"'{folder}/{table}.parquet/*.parquet'")
            assert duckdb.connect().execute(files).fetchall() == project.rows(rows)
        files = [*sorted((folder / "fact_s.parquet").iterdir()), folder / "dim_c.parquet"]
        return [file.name.partition(".")[0] for file in files if file.stat().st_ino not in before]

    project.model(f"{MODEL % 'bi/star'}\n{fact % ''}")
    assert written_by("load") == ["empty", "dim_c"]
    project.deliver("s/1.csv", "n,day\n1,2024-01-31\n2,2024-02-01\n3,2024-03-01\n")
    assert written_by("load") == ["2024-01", "2024-02", "2024-03"]
    project.deliver("s/2.csv", "n,day\n2,2024-03-31\n")
    assert written_by("load") == ["2024-03"]
    assert written_by("retract s/2.csv") == ["2024-02", "2024-03"]
    (project.folder / "warehouse.duckdb").chmod(0o600)
    next(folder.glob("fact_s.parquet/2024-01*")).unlink()
    assert written_by("publish") == ["2024-01"]
    assert {file.stat().st_mode & 0o777 for file in folder.rglob("*") if file.is_file()} == {0o400}
    project.model(f"{MODEL % 'bi/star'}\n{fact % ', note: text'}")
    assert written_by("load") == ["2024-01", "2024-02", "2024-03"]


@pytest.mark.parametrize("target", ["warehouse.duckdb", "mine.duckdb", "landing", "lateetl.yaml"])
def test_what_is_not_a_copy_is_never_replaced(target, project):
    project.model(MODEL % target)
    project.write("mine.duckdb", "precious")
    assert "something that lateetl did not publish is there" in load_member(project, "a", 1)
    project.run("publish --replace", 1)
    assert project.rows(MEMBERS) == [(1,)]
    assert (project.folder / "mine.duckdb").read_text() == "precious"


def test_a_failure_to_publish_still_shows_what_was_loaded(project):
    project.model(MODEL % "bi/copy.duckdb")
    project.write("bi", "a file where the folder should be")
    printed = load_member(project, "a", 1)
    assert "could not be published" in printed
    assert ["c", "loaded", "+1", "+1", "+1"] in [line.split() for line in printed.splitlines()]
    with pytest.raises(IncompleteLoadError, match="could not be published"):
        Project.from_file(project.folder).load()
    (project.folder / "bi").unlink()
    project.run("load")
    assert (project.folder / "bi/copy.duckdb").exists()


def test_one_target_that_fails_stops_no_other(project):
    project.model(MODEL % "[mine.duckdb, bi/copy.duckdb, bi/star]")
    project.write("mine.duckdb", "precious")
    assert "mine.duckdb could not be published" in load_member(project, "a", 1)
    assert published(project) == published(project, "bi/star") == ["A"]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("[a.duckdb, 's3://b/star']", "does not publish to an object store"),
        ("postgresql://ann:s3cret@127.0.0.1/dw", "{url: ..., schema: ...} for PostgreSQL"),
        ("{url: 'mysql://ann:s3cret@127.0.0.1/dw', schema: bi}", "publish.url: give a url that starts with"),
        ("[{url: 'postgresql://ann:s3cret@127.0.0.1/dw'}]", "publish.0: schema is required"),
        ("{url: 'postgresql://127.0.0.1/dw', schema: bi, shema: bi}", "Did you mean schema"),
    ],
)
def test_a_place_that_cannot_be_published_to_is_refused(target, message, project):
    project.model(MODEL % target)
    printed = " ".join(project.run("load", 2).split())
    assert message in printed and "s3cret" not in printed


@pytest.mark.parametrize("target", ["bi/copy.duckdb", "bi/star"])
@pytest.mark.parametrize("other", ["new", "clone", "rebuilt"])
def test_another_warehouse_is_refused_until_it_takes_over(other, target, project):
    project.model(MODEL % target)
    load_member(project, "a")
    if other == "clone":
        shutil.copy(project.folder / "warehouse.duckdb", project.folder / "dev.duckdb")
    if other == "rebuilt":
        (project.folder / "warehouse.duckdb").unlink()
    else:
        project.model("warehouse: dev.duckdb\n" + MODEL % target)
    assert "lateetl publish --replace" in load_member(project, "b", 1)
    project.run("publish", 1)
    assert published(project, target) == ["A"]
    project.run("publish --replace")
    load_member(project, "c")
    assert published(project, target) == ["A", "B", "C"]


def test_the_copy_that_format_1_published_is_still_its_own(project):
    with tarfile.open(FROZEN / "1.tar.xz") as archive:
        archive.extractall(project.folder, filter="data")
    with duckdb.connect(project.folder / "warehouse.duckdb") as frozen:
        frozen.execute("""INSERT INTO lateetl_state VALUES ('published', '["copy.duckdb", 1]')""")
    project.write("copy.duckdb", "as format 1 wrote it, with no label")
    project.model((project.folder / "lateetl.yaml").read_text() + "publish: copy.duckdb")
    project.run("load")
    with duckdb.connect(project.folder / "copy.duckdb", read_only=True) as reader:
        assert reader.execute(lines := "SELECT count(*) FROM fact_lines").fetchall() == project.rows(lines)


def test_a_project_that_is_moved_keeps_its_copy(tmp_path):
    old = Folder(tmp_path / "old")
    old.model(MODEL % "bi/copy.duckdb")
    load_member(old, "a")
    load_member(new := Folder(old.folder.rename(tmp_path / "new")), "b")
    assert published(new) == ["A", "B"]


def test_forget_reaches_every_copy_that_was_published(project):
    project.model(MODEL % "[bi/old.duckdb, bi/old, bi/moved.duckdb, bi/reused.duckdb]")
    deliver(project, "a", "Quintessa")
    for name in ("moved", "reused"):
        (project.folder / f"bi/{name}.duckdb").unlink()
    duckdb.connect(project.folder / "bi/reused.duckdb").close()
    project.write("bi/.old.duckdb.draft", "Quintessa")
    project.model(MODEL % "bi/copy.duckdb")
    project.run("load")
    printed = project.run("forget c a")
    assert "old.duckdb had forgotten values, and was removed" in printed
    assert "moved.duckdb has gone" in printed
    assert "reused.duckdb is no longer this warehouse's copy" in printed
    assert traces(project, "Quintessa") == [*project.folder.rglob("*.parquet")] == []
    assert published(project) == [None]
    assert (project.folder / "bi/reused.duckdb").exists()
    assert ".duckdb" not in project.run("load")


def test_a_copy_that_forget_could_not_remove_fails_each_run_until_it_goes(project, monkeypatch):
    def deny(*_):
        raise PermissionError("denied")

    project.model(MODEL % "bi/old.duckdb")
    deliver(project, "a", "Quintessa")
    project.model(MODEL % "[]")
    with monkeypatch.context() as patch:
        patch.setattr("lateetl_assets.publishing.files._remove", deny)
        for command in ("forget c a", "load"):
            assert "old.duckdb still has forgotten values" in project.run(command, 1)
    project.run("load")
    assert traces(project, "Quintessa") == []


def test_a_check_that_the_model_makes_an_error_holds_the_copy(project):
    project.model(GATED % "bi/copy.duckdb")
    load_member(project, "a")
    project.deliver("c/bad.csv", "id,name\nb,B\n,Nobody\n")
    for command in ("load", "load", "publish", "replay", "migrate", "check"):
        assert "c: the check rejects failed" in project.run(command, 1)
    with pytest.raises(IncompleteLoadError, match="the check rejects failed"):
        Project.from_file(project.folder).load()
    job = build_definitions(project.folder).resolve_job_def("lateetl_load")
    assert not job.execute_in_process(raise_on_error=False).success
    assert (published(project), project.rows(MEMBERS)) == (["A"], [(2,)])

    project.deliver("c/bad.csv", "id,name\nb,B\nc,C\n")
    project.run("load")
    assert published(project) == ["A", "B", "C"]


def test_adopt_says_when_a_check_holds_the_copy(project):
    project.model(GATED % "bi/copy.duckdb" + "\n  d: {source: d, key: [id], columns: {id: text}}")
    project.deliver("c/bad.csv", "id,name\nb,B\n,Nobody\n")
    project.run("load c", 1)
    project.write("old.csv", "id,valid_from,valid_to\nx,2020-01-01,\n")
    assert "c: the check rejects failed" in project.run("adopt d old.csv", 1)


def test_the_copy_follows_a_file_that_moves(project):
    project.model(MODEL % "copy.duckdb")
    load_member(project, "a")
    (project.folder / "landing/c/a.csv").rename(project.folder / "landing/c/z.csv")
    project.run("load")
    with duckdb.connect(project.folder / "copy.duckdb", read_only=True) as reader:
        assert ("c/z.csv",) in reader.execute("SELECT path FROM dim_datafeed").fetchall()


def test_forget_removes_a_copy_that_is_held(project):
    project.model(GATED % "bi/copy.duckdb")
    deliver(project, "a", "Quintessa")
    project.deliver("c/bad.csv", "id,name\nb,B\n,Nobody\n")
    project.run("load", 1)
    assert "copy.duckdb had forgotten values, and was removed" in project.run("forget c a", 1)
    assert traces(project, "Quintessa") == []


def test_check_exits_with_1_only_for_an_error(project):
    project.model(MODEL % "[]")
    assert "nothing has been loaded yet" in project.run("check", 2)
    project.deliver("c/bad.csv", "id,name\nb,B\n,Nobody\n")
    project.run("load")
    failed = [each for each in json.loads(project.run("check --json"))["checks"] if not each["passed"]]
    assert [(each["table"], each["name"], each["severity"]) for each in failed] == [("c", "rejects", "warn")]
    project.deliver("c/refused.csv", "other\n1\n")
    project.run("load", 1)
    assert not json.loads(project.run("check --json", 1))["ok"]
    assert [each.name for each in Project.from_file(project.folder).check() if each.is_error] == [
        "refused_files"
    ]


def test_under_the_rules_of_windows_no_link_is_made_and_no_read_only_file_replaced(project, monkeypatch):
    def unless_read_only(change):
        def changed(*paths, **options):
            if paths[-1].is_file() and not paths[-1].stat().st_mode & 0o200:
                raise PermissionError(paths[-1])
            return change(*paths, **options)

        return changed

    monkeypatch.setattr("lateetl_assets.publishing.files.ON_WINDOWS", True)
    monkeypatch.delattr(Path, "symlink_to")
    for name in ("replace", "unlink"):
        monkeypatch.setattr(Path, name, unless_read_only(getattr(Path, name)))
    project.model(MODEL % "[bi/copy.duckdb, bi/star]")
    load_member(project, "a")
    load_member(project, "b")
    assert published(project) == published(project, "bi/star") == ["A", "B"]
    assert len([*project.folder.rglob("dim_c.parquet")]) == 1
