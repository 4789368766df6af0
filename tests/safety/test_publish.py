import duckdb
import pytest

from lateetl_assets import IncompleteLoadError, Project

MODEL = "publish: %s\ndimensions:\n  c: {source: c, key: [id], columns: {id: text}}"
MEMBERS = "SELECT count(*) FROM dim_c WHERE c_key > 0"


def load_member(project, name, exit_code=0):
    project.deliver(f"c/{name}.csv", f"id\n{name}\n")
    return project.run("load", exit_code)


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
    assert [file.name for file in copy.parent.iterdir()] == ["copy.duckdb"]


def test_parquet_files_are_replaced_together(project):
    project.model(MODEL % "bi/star")
    load_member(project, "a")
    load_member(project, "b")
    file = project.folder / "bi/star/dim_c.parquet"
    assert duckdb.connect().execute(f"SELECT count(*) FROM '{file}' WHERE c_key > 0").fetchall() == [(2,)]
    assert len(list((project.folder / "bi").iterdir())) == 2


@pytest.mark.parametrize("target", ["warehouse.duckdb", "mine.duckdb", "landing", "lateetl.yaml"])
def test_what_is_not_a_copy_is_never_replaced(target, project):
    project.model(MODEL % target)
    project.write("mine.duckdb", "precious")
    assert "something that lateetl did not publish is there" in load_member(project, "a", 1)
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
