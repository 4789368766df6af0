from decimal import Decimal

import dagster as dg
import pytest

from lateetl_assets.model.clock import utc_now
from lateetl_assets.orchestration.rehearsal import Rehearsal
from tests.databases.shop import MODEL, TABLES, amounts, order


def test_values_arrive_exactly_whatever_came_before_them_in_their_column(project, sqlite):
    sqlite.run(
        "CREATE TABLE things (id integer PRIMARY KEY, label, ratio, price, big)",
        "WITH n(i) AS (SELECT 3 UNION ALL SELECT i + 1 FROM n WHERE i < 3000) "
        "INSERT INTO things (id) SELECT -i FROM n",
        "INSERT INTO things VALUES (1, 'it''s', 0.1 + 0.2, 1.125, 9007199254740993), "
        "(2, 'NULL', 1e300, 2, 1.0)",
        "INSERT INTO things (id, label) VALUES (3, '007'), (4, 7)",
    )
    project.model("""
        sources:
          things: {url: "${SHOP}", table: things, cursor: id}
        dimensions:
          thing:
            source: things
            key: [id]
            columns: {id: integer, label: text, ratio: double, price: "decimal(6,3)", big: integer}
    """)
    project.run("load")
    assert project.rows("SELECT label, ratio, price, big FROM dim_thing WHERE id > 0 ORDER BY id") == [
        ("it's", 0.1 + 0.2, Decimal("1.125"), 9007199254740993),
        ("NULL", 1e300, 2, 1),
        ("007", None, None, None),
        ("7", None, None, None),
    ]


def test_a_missing_file_is_not_created(project, monkeypatch):
    monkeypatch.setenv("SHOP", "sqlite:///nowhere.db")
    project.model(MODEL)
    assert "nowhere.db" in project.run("load", exit_code=1)
    assert not (project.folder / "nowhere.db").exists()


@pytest.mark.parametrize(
    ("source", "told"),
    [
        ('{url: "host=127.0.0.1 password=s3cret", table: a}', "starts with postgresql://"),
        ('{url: "mysql://ann:s3cret@127.0.0.1/a", table: a}', "starts with postgresql://"),
        ('{url: "postgresql://ann:s3cret@127.0.0.1/a"}', "url needs a table or a query"),
        ('{url: "sqlite:///a.db", table: "a; DROP TABLE a"}', "is not a table's name"),
    ],
)
def test_a_wrong_source_is_explained_without_its_secret(project, source, told):
    project.model(f"sources:\n  a: {source}\ndimensions:\n  a: {{source: a, key: k, columns: {{k: text}}}}")
    output = project.run("plan", exit_code=2)
    assert told in output
    assert "s3cret" not in output


def test_a_table_named_like_one_of_the_stars_is_no_edge(project, sqlite):
    project.model(MODEL.replace("table: customers", "table: fact_orders"))
    assert project.star.model.sources["customers"].tables_read == set()


def test_dagster_polls_it(project, sqlite):
    sqlite.run(TABLES)
    project.model(MODEL)
    with dg.DagsterInstance.ephemeral() as instance:
        rehearsal = Rehearsal(project.star, instance, utc_now())
        rehearsal.run_until_idle()
        sqlite.run(order(3, 30, day=9))
        rehearsal.now += project.star.model.automation.poll
        rehearsal.run_until_idle()
    assert amounts(project) == {1: 10, 2: 20, 3: 30}


def test_a_cursor_goes_on_after_another_filter(project, sqlite):
    sqlite.run("CREATE TABLE things (id integer PRIMARY KEY)", "INSERT INTO things VALUES (2), (4)")
    model = """
        sources: {things: {url: "${SHOP}", table: things, cursor: id}}
        dimensions: {thing: {source: things, key: [id], filter: id < %d, columns: {id: integer}}}
    """
    for limit in (3, 9):
        project.model(model % limit)
        project.run("load")
    sqlite.run("INSERT INTO things VALUES (1), (5)")
    for command, ids in (("load", [2, 4, 5]), ("load --reconcile", [1, 2, 4, 5])):
        project.run(command)
        assert [id for (id,) in project.rows("SELECT id FROM dim_thing WHERE id > 0 ORDER BY id")] == ids


def test_another_filter_reads_what_the_old_one_left_out_behind_the_cursor(project, sqlite):
    sqlite.run(
        "CREATE TABLE things (id integer PRIMARY KEY, kind text, region text)",
        "INSERT INTO things VALUES (1, 'a', 'x'), (2, 'b', 'x'), (3, 'a', 'y'), (4, 'a', 'x')",
    )
    model = """
        sources: {things: {url: "${SHOP}", table: things, cursor: id}}
        dimensions: {thing: {source: things, key: [id], filter: %s, columns: {id: integer}}}
    """
    for condition, ids in (("kind = 'a'", [1, 3, 4]), ("region = 'x'", [1, 2, 4])):
        project.model(model % condition)
        project.run("load")
        assert [id for (id,) in project.rows("SELECT id FROM dim_thing WHERE id > 0 ORDER BY id")] == ids
