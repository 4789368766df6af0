"""What holds for every database."""

from datetime import timedelta

import pytest

from lateetl_assets import Project
from lateetl_assets.model.clock import utc_now
from lateetl_assets.operations.loader import load
from tests.databases.shop import MODEL, TABLES, amounts, order


@pytest.fixture
def shop(project, database):
    database.run(TABLES)
    project.model(MODEL)
    project.run("load")
    return project


def received(project, days=0):
    result = Project.from_file(project.folder).load(now=utc_now() + timedelta(days=days))
    return result.tables["orders"].counts.get("rows_received", 0)


def test_a_load_reads_from_the_mark_and_a_daily_reconcile_finds_the_rest(shop, database):
    assert received(shop) == 0
    database.run(order(3, 30, day=9), order(4, 40, day=4), "DELETE FROM orders WHERE order_id = 1")

    assert received(shop) == 2
    assert received(shop) == 0
    assert amounts(shop) == {1: 10, 2: 20, 3: 30}

    assert received(shop, days=1) == 3
    assert amounts(shop) == {2: 20, 3: 30, 4: 40}
    shop.run("verify")


def test_a_reconcile_that_finds_nothing_still_counts(shop, database):
    assert received(shop, days=1) == 0
    database.run(order(3, 30, day=2))
    assert received(shop, days=1.5) == 0
    assert received(shop, days=2) == 3


def test_a_value_that_changes_back_is_loaded(shop, database):
    for day, amount in enumerate((21, 20, 21), 10):
        database.run(f"UPDATE orders SET amount = {amount}, updated_at = '2024-01-{day}' WHERE order_id = 2")
        shop.run("load")
        assert amounts(shop) == {1: 10, 2: amount}


def test_a_set_is_read_whole(project, database):
    database.run(TABLES, order(3, 30, day=2))
    project.model(MODEL.replace("    event_at:", "    replace_by: [customer_id]\n    event_at:"))
    project.run("load")
    database.run(order(4, 40, day=9), "DELETE FROM orders WHERE order_id = 3")
    project.run("load")
    assert amounts(project) == {1: 10, 2: 20, 4: 40}


SPELLED = """
    sources:
      lines: {%s table: lines, cursor: turn}
    dimensions:
      basket: {source: baskets, key: [folded], ignore_case: true, columns: {folded: text}}
    facts:
      lines:
        source: lines
        grain: [id]
        replace_by: [%s]
        event_at: day
        columns: {id: integer, day: date, %s}
        references:
          basket: {key: [folded], when_missing: infer}
"""
SPELLINGS = {
    "an old space": ("code", "code: text", "' a'", "'a'"),
    "a new space": ("code", "code: text", "'a'", "'a '"),
    "case": ("folded", "code: text", "'A'", "'a'"),
    "zeros": ("code", "code: integer", "'01'", "'1'"),
    "a default": ("code", "code: {type: text, default: a}", "NULL", "'a'"),
    "a formula": ("head", "head: {type: text, derive: 'left(code, 1)'}", "'ab'", "'ac'"),
    "a second name": ("code", "code: {type: text, from: [code, turn]}", "'a'", "'a'"),
}


def load_a_set_in_two_spellings(project, run, url, spelling):
    by, column, old, new = SPELLINGS[spelling]
    project.model(SPELLED % (url, by, column))
    add = "INSERT INTO lines VALUES ({0}, '2024-01-01', {1}, {1}, {0})".format
    run("CREATE TABLE lines (id integer, day date, code text, folded text, turn integer)")
    for rows in ([add(1, old), add(2, "'8'")], [add(3, "'9'")], [add(4, new)]):
        run(";".join(rows))
        project.run("load")
    return project.rows("SELECT id FROM fact_lines ORDER BY id")


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_set_is_whole_however_its_rows_spell_it(project, database, spelling):
    found = load_a_set_in_two_spellings(project, database.run, 'url: "${SHOP}",', spelling)
    assert found == [(1,), (2,), (3,), (4,)]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_so_is_a_set_of_a_table_in_the_warehouse(project, spelling):
    found = load_a_set_in_two_spellings(project, project.execute, "", spelling)
    assert found == [(1,), (2,), (3,), (4,)]


def test_a_log_counts_each_row_once(project, database):
    database.run(TABLES)
    model = MODEL.replace("grain: [order_id]", "append_only: true")
    project.model(model.replace("amount: integer", "amount: integer, updated_at: timestamp"))
    project.run("load")
    database.run("INSERT INTO orders VALUES (3, NULL, '2024-01-01', NULL, '', '2024-01-05 10:00:00')")
    project.run("load")
    project.run("load --reconcile")
    assert project.rows("SELECT order_id FROM fact_orders ORDER BY 1") == [(1,), (2,), (3,)]


def test_a_snapshot_deletes_what_it_lacks(project, database):
    database.run(TABLES)
    project.model(MODEL.replace("key: [customer_id], columns", "snapshot: true, key: [customer_id], columns"))
    project.run("load")
    database.run("DELETE FROM customers WHERE customer_id = 2")
    project.run("load")
    assert project.rows("SELECT customer_id FROM dim_customer WHERE is_deleted") == [(2,)]


def test_all_tables_of_a_load_are_read_as_of_one_moment(shop, database):
    def write_between(table):
        if table.name == "orders":
            database.run_apart(order(3, 30, day=9))

    load(shop.star, on_table=write_between)
    assert amounts(shop) == {1: 10, 2: 20}
    shop.run("load")
    assert amounts(shop) == {1: 10, 2: 20, 3: 30}


def test_a_new_column_is_filled_for_the_stored_rows(shop, database):
    # The new column comes first in the table, and sorts these the other way round.
    database.run(
        "ALTER TABLE orders RENAME TO old",
        "CREATE TABLE orders AS SELECT note, order_id, customer_id, ordered_on, amount, updated_at FROM old",
        "INSERT INTO orders VALUES ('z', 3, 1, '2024-01-01', 30, '2024-01-09'), "
        "('a', 4, 1, '2024-01-01', 40, '2024-01-09')",
    )
    shop.run("load")
    shop.model(MODEL.replace("amount: integer", "amount: integer, note: text"))
    shop.run("load")
    notes = dict(shop.rows("SELECT order_id, note FROM fact_orders"))
    assert notes == {1: "one", 2: "two", 3: "z", 4: "a"}
    shop.run("verify")


def test_another_url_reads_nothing_again(shop, database):
    version = shop.star.version
    shop.model(MODEL.replace("${SHOP}", database.url.replace("postgresql:", "postgres:")))
    assert shop.star.version == version
    assert received(shop) == 0
    assert amounts(shop) == {1: 10, 2: 20}


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM customers RETURNING *",
        "SELECT 1) SELECT 1; COMMIT; DELETE FROM customers; WITH lateetl_rows AS (SELECT * FROM customers",
    ],
)
def test_a_query_cannot_write_and_its_failure_spares_the_other_tables(project, database, query):
    database.run(TABLES)
    project.model(
        MODEL.replace("sources:", f'sources:\n  bad: {{url: "${{SHOP}}", query: "{query}"}}')
        .replace("dimensions:", "dimensions:\n  bad: {source: bad, key: city, columns: {city: text}}")
        .replace("table: customers", 'query: "SELECT * FROM customers -- all\\n;"')
    )
    assert "bad failed" in project.run("load", exit_code=1)
    assert database.run("SELECT count(*) FROM customers") == [(2,)]
    assert amounts(project) == {1: 10, 2: 20}


def test_a_missing_column_is_named_among_all_that_there_are(project, database):
    database.run(TABLES)
    project.model(MODEL.replace("amount: integer", "notes: text"))
    assert "If 'note' is meant" in " ".join(project.run("load", exit_code=1).split())


def test_an_empty_table_loads(project, database):
    database.run(TABLES, "DELETE FROM orders")
    project.model(MODEL)
    project.run("load")
    database.run(order(3, 30, day=9))
    project.run("load")
    assert amounts(project) == {3: 30}
