"""Variables in the model, and secrets in addresses."""

import pickle

import pytest

from lateetl_assets import ModelError, Project
from lateetl_assets.model.address import Address

SALES = "facts: {s: {source: s, grain: [id], event_at: d, columns: {id: integer, d: date}}}\n"
ROW = "id,d\n1,2024-01-01\n"


def files_with(project, word):
    files = (file for file in project.folder.rglob("*") if file.name not in ("lateetl.yaml", ".env"))
    return [it.name for it in files if word in it.name or (it.is_file() and word.encode() in it.read_bytes())]


def test_commands_and_python_find_the_same_places(project, monkeypatch):
    project.model("warehouse: ${STAGE:-dev}.duckdb\nlanding: ${DROP}\npublish: ${COPY:-}\n" + SALES)
    project.write("in/s/1.csv", ROW)
    assert "line 2: landing: the variable DROP is not set" in project.run("load", 2)
    monkeypatch.setenv("DROP", "in")
    project.run("load")
    monkeypatch.setenv("STAGE", "prod")
    assert Project.from_file(project.folder).status().is_new
    monkeypatch.setenv("COPY", "copy.duckdb")
    Project.from_file(project.folder).load()
    assert {it.name for it in project.folder.glob("*.duckdb")} == {"dev.duckdb", "prod.duckdb", "copy.duckdb"}


def test_the_env_file_that_dagster_reads_counts_too(project, monkeypatch):
    project.write(".env", "STAGE=prod\n")
    model = {"warehouse": "${STAGE:-dev}.duckdb"}
    assert Project.from_dict(model, project.folder / "star").star.model.warehouse.name == "prod.duckdb"
    monkeypatch.setenv("STAGE", "test")
    assert Project.from_dict(model, project.folder / "star").star.model.warehouse.name == "test.duckdb"


@pytest.mark.parametrize("written", ["${EMPTY}/in", "${EMPTY", "${EMPTY-in}", "${1}", "${A:-${B}}"])
def test_an_empty_or_misspelled_variable_is_a_mistake(written, monkeypatch):
    monkeypatch.setenv("EMPTY", "")
    with pytest.raises(ModelError, match=r"landing: .*variable"):
        Project.from_dict({"landing": written})


@pytest.mark.parametrize("key", ["warehouse", "landing", "publish"])
@pytest.mark.parametrize("path", ["~no_such_user/in", "a\0b"])
def test_a_path_that_cannot_be_is_a_mistake(key, path):
    with pytest.raises(ModelError, match=key):
        Project.from_dict({key: path})


def test_trino_takes_variables_and_other_text_stays_as_it_is(monkeypatch):
    monkeypatch.setenv("PORT", "8443")
    staging = {"catalog": "hive", "location": "c$/$${x}"}
    given = {"host": "${HOST:-here}", "port": "${PORT}", "catalog": "c", "schema": "s", "staging": staging}
    codes = {"kinds": {"codes": {"${PORT}": "a"}, "when_missing": "unknown"}}
    model = Project.from_dict({"warehouse": given, "codesets": codes}).star.model
    assert (model.warehouse.host, model.warehouse.port) == ("here", 8443)
    assert model.warehouse.staging.location == "c$/${x}"
    assert model.codesets["kinds"].codes == {"${PORT}": "a"}


def test_a_value_is_neither_remembered_nor_part_of_the_version(project, monkeypatch):
    project.model("sources: {s: {files: ['s/*.csv', '${EXTRA}/*.csv']}}\n" + SALES)
    project.deliver("s/1.csv", ROW)
    monkeypatch.setenv("EXTRA", "first_value")
    project.run("load")
    assert project.star.model.sources["s"].files == ("s/*.csv", "first_value/*.csv")
    assert files_with(project, "first_value") == []
    monkeypatch.setenv("EXTRA", "second_value")
    assert not Project.from_file(project.folder).status().model_changed

    monkeypatch.delenv("EXTRA")
    project.model(SALES)
    project.run("load")
    assert project.rows("SELECT id FROM fact_s") == [(1,)]


def test_the_scaffold_takes_its_places_from_variables(project, monkeypatch):
    project.run("init")
    monkeypatch.setenv("LATEETL_WAREHOUSE", "prod.duckdb")
    project.run("load")
    assert [file.name for file in project.folder.glob("*.duckdb")] == ["prod.duckdb"]


@pytest.mark.parametrize(
    "given",
    [
        "x://ann:hunter2@h/in",
        "x://ann:a/hunter2@h/in",
        "x://ann:a?b@hunter2@h",
        "x://h/in?a=b:c@d&e=hunter2x",
    ],
)
def test_an_address_cannot_print_its_secret(given):
    address = pickle.loads(pickle.dumps(Address(given)))
    star = Project.from_dict({"landing": given}).star
    assert "hunter2" not in f"{address} {address!r} {star.landing} {star.model!r} {star.model.model_dump()}"
    assert "hunter2" not in address.scrub(f"{given} failed at hunter2{'x' * given.endswith('x')}")
    assert address.reveal() == star.landing.reveal() == given


@pytest.mark.parametrize(
    "line", ["publish: %s", "warehouse: %s", "sources: {s: '%s'}", "sources: {s: {table: '%s'}}"]
)
def test_a_misplaced_address_is_refused_without_its_secret(line, project):
    project.model(line % "nosuch://etl:hunter2@127.0.0.1:9/dw" + "\n" + SALES)
    assert "hunter2" not in project.run("load", 2)
    assert files_with(project, "hunter2") == []
