import duckdb
import pytest

from tests.safety.shop import CUSTOMERS, MODEL, ORDERS, contents, load

TOTALS = "SELECT count(*), sum(amount), sum(freight) FROM fact_lines JOIN dim_customer USING (customer_key)"


def traces(project, word):
    """The tables that have the word, and the files that have its bytes."""
    found = []
    for file in project.folder.rglob("*"):
        if file.is_file() and "landing" not in file.parts and word.encode() in file.read_bytes():
            found.append(file.name)
        if file.suffix == ".duckdb":
            with duckdb.connect(file, read_only=True) as connection:
                for (table,) in connection.execute("SHOW TABLES").fetchall():
                    found += [table] * (word in str(connection.execute(f"FROM {table}").fetchall()))
    return found


def test_a_forgotten_member_leaves_no_trace_and_stays_forgotten(shop):
    shop.model(model := MODEL + "publish: copy.duckdb\n")
    shop.deliver(
        "customers/3.csv", CUSTOMERS + "C1,Quintessa,has,far,too,many,fields,here\nC12,never,Otto,,,,\n"
    )
    load(shop)
    totals = shop.rows(TOTALS)
    assert {"warehouse.duckdb", "copy.duckdb", "rejects_orders", "dim_customer"} <= {
        *traces(shop, "Quintessa")
    }

    shop.run("forget customer C1")
    assert traces(shop, "Quintessa") == traces(shop, "bronze") == traces(shop, "middle") == []
    assert shop.rows(TOTALS) == totals
    assert "rejects_customer" in traces(shop, "Otto")
    contents(shop)

    shop.model(model.replace("      name: text\n", "      name: text\n      city: text\n"))
    shop.deliver(
        "customers/4.csv", CUSTOMERS + "C1,2024-05-01,Quintessa,gold,old,N,York\nC1,no,Quintessa,,,,\n"
    )
    shop.deliver("orders/3.csv", ORDERS + "6,2024-05-01,1.00,w,C1,Quintessa,,,1\n")
    assert "customers/4.csv: it still has the values of a forgotten customer, in 2 rows" in shop.run("load")
    shop.run("replay")
    assert traces(shop, "Quintessa") == traces(shop, "York") == []
    assert shop.rows("SELECT DISTINCT city FROM dim_customer WHERE customer_id = 'C2'") == [("Hull",)]
    contents(shop)


@pytest.mark.system
def test_an_inferred_member_loses_what_its_facts_carried(shop):
    assert traces(shop, "Dee")
    shop.run("forget customer C4")
    assert shop.rows("SELECT name, is_inferred FROM dim_customer WHERE customer_id = 'C4'") == [(None, True)]
    assert shop.rows("SELECT buyer FROM lateetl_rows_orders WHERE order_id = 4") == [(None,)]


def test_raw_rows_are_matched_by_their_typed_key(project):
    project.model(
        """
        dimensions:
          c: {source: c, key: [id], filter: age < 90, columns: {id: integer, name: text, age: integer}}
        """
    )
    project.deliver("c/1.csv", "id,name,age\n007,Quintessa,x\n07,Quintessa,95\n17,Otto,7x\n")
    project.run("load")
    assert "is not a key of c, which is id (integer)" in project.run("forget c seven", 2)
    assert "has no member '8'" in project.run("forget c 8", 2)
    project.run("forget c 7")
    assert traces(project, "Quintessa") == []
    assert "rejects_c" in traces(project, "Otto")


INDIRECT = """
codesets:
  ids: {codes: {a: C1, b: C2, late: C1}, when_missing: queue}
dimensions:
  customer: {source: customers, key: [customer_id], columns: {customer_id: text, name: text}}
facts:
  lines:
    source: lines
    grain: [order_id, line]
    event_at: at
    columns: {order_id: text, line: integer, at: date, buyer: text, customer_id: %s}
    references:
      customer: {key: [customer_id], when_missing: infer, carry: {name: buyer}}
"""
PARENT = "    parent: {source: orders, key: [order_id], inherit: [%s], when_missing: queue}\n"
CODED = "{type: text, codeset: ids}"


def deliver_order(project, name, *orders):
    """Each order is an ID, a line, a customer and a buyer. Both sources get every column."""
    rows = "".join(f"2024-01-01,{each}\n" for each in orders)
    for source in ("orders", "lines"):
        project.deliver(f"{source}/{name}.csv", "at,order_id,line,customer_id,buyer\n" + rows)


@pytest.mark.parametrize(
    ("model", "ids"),
    [
        pytest.param(INDIRECT % CODED, ("a", "b", "late"), id="a translated key"),
        pytest.param(INDIRECT % "text" + PARENT % "customer_id", ("C1", "C2", "C1"), id="an inherited key"),
        pytest.param(
            INDIRECT % CODED + PARENT % "customer_id, buyer",
            ("a", "b", "late"),
            id="both, and an inherited value",
            marks=pytest.mark.system,
        ),
    ],
)
def test_rows_that_name_the_member_only_through_a_lookup(model, ids, project):
    theirs, others, unseen = ids
    project.model(model)
    first = (f"O1,1,{theirs},Quintessa", f"O2,1,{others},Otto")
    deliver_order(project, "1", *first, f"O1,bad,{theirs},Quintessa")
    project.run("load")
    project.run("forget customer C1")
    assert traces(project, "Quintessa") == []

    deliver_order(project, "1", *first, f"O3,1,{unseen},Quintessa", f"O3,bad,{unseen},Quintessa")
    project.run("load")
    assert traces(project, "Quintessa") == []
    assert project.rows("SELECT buyer FROM fact_lines ORDER BY order_id") == [(None,), ("Otto",), (None,)]
    assert contents(project)["totals of lines"]["superseded"] == 0


def test_lines_lose_what_they_inherited_of_a_carried_column(shop):
    model = MODEL.replace("inherit: [customer, freight]", "inherit: [customer, freight, buyer]")
    shop.model(model.replace("      channel:", "      buyer: text\n      channel:"))
    load(shop)
    assert "fact_lines" in traces(shop, "Quintessa")
    shop.run("forget customer C1")
    assert traces(shop, "Quintessa") == []
    contents(shop)


def test_stored_errors_may_quote_the_member(project):
    project.model("dimensions:\n  c: {source: c, key: [id], columns: {id: text, born: date}}")
    project.deliver("c/1.csv", "id,born\nA,1980-02-01\n")
    project.deliver("c/2.csv", "id,born\nA,01/02/1980\n")
    project.deliver("old.csv", "id,born,valid_from,valid_to\nA,Quintessa,2020-01-01,\n")
    project.run("adopt c landing/old.csv", 1)
    project.run("load", 1)
    assert "dim_audit" in traces(project, "Quintessa")
    assert "lateetl_receipts" in traces(project, "01/02/1980")
    project.run("forget c A")
    assert traces(project, "Quintessa") == traces(project, "01/02/1980") == []


PEOPLE = "dimensions:\n  person: {source: people, key: [id], columns: {id: text, firm: text, name: text}}\n"


@pytest.fixture
def people(project):
    project.model(PEOPLE)
    project.deliver("people/1.csv", "id,firm,name\nP7,a,Zelda_Secret\nZelda_Secret,P7,a,shifted\n")
    project.deliver("people/2.csv", "id,firm,name\nP8,a,Bo\n")
    project.run("load")
    return project


def has_the_name(project):
    stored = (file for file in project.folder.glob("warehouse.duckdb*") if file.is_file())
    in_rows = project.rows("SELECT 1 FROM lateetl_records_person WHERE 'Zelda_Secret' IN (id, name)")
    return bool(in_rows) or any(b"Zelda_Secret" in file.read_bytes() for file in stored)


@pytest.mark.parametrize("key", ["[id, firm]", "[firm]"])
def test_a_member_stays_forgotten_under_a_new_key(people, key):
    people.run("forget person P7")
    people.model(PEOPLE.replace("[id]", key))
    people.run("migrate --drop person")
    assert not has_the_name(people)
    assert ("Bo",) in people.rows("SELECT name FROM dim_person")


def test_a_dimension_that_could_not_tell_a_forgotten_member_does_not_load(people):
    people.run("forget person P7")
    people.model(PEOPLE.replace("[id]", "[firm]").replace("id: text, ", ""))
    assert "known by id" in people.run("migrate --drop person", 1)


def test_a_member_is_forgotten_after_its_retraction(people):
    people.run("retract people/1.csv")
    assert "has no member 'P7' now" in people.run("forget person P7")
    assert not has_the_name(people)
    people.deliver("people/3.csv", "id,firm,name\nP7,b,Zelda_Secret\n")
    people.run("load")
    assert not has_the_name(people)


@pytest.mark.parametrize("is_added_later", [False, True])
def test_a_dimension_of_the_same_source_and_key_forgets_too(people, is_added_later):
    contacts = "  contact: {source: people, key: [ref], columns: {ref: {type: text, from: id}, name: text}}\n"
    for step in sorted(("add", "forget"), reverse=is_added_later):
        if step == "add":
            people.model(PEOPLE + contacts)
        people.run("load" if step == "add" else "forget person P7")
    assert people.rows("SELECT ref, name FROM dim_contact WHERE contact_key > 0 ORDER BY 1") == [
        ("P7", None),
        ("P8", "Bo"),
    ]
    assert not has_the_name(people)
