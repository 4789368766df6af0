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
    assert shop.rows("SELECT city FROM dim_customer WHERE customer_id = 'C2'") == [("Hull",)]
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
