from datetime import date, datetime

import pytest

from lateetl_assets.errors import UsageError
from lateetl_assets.inspection.explain import explain
from lateetl_assets.inspection.explain.story import Origin, Rekeying, Wait
from lateetl_assets.warehouse.opening import open_warehouse
from tests.project import Project

MODEL = """
timezone: America/New_York
dimensions:
  customer:
    source: customers
    key: [customer_id]
    ignore_case: true
    effective_at: changed_at
    columns: {customer_id: text, changed_at: date, tier: {type: text, scd: 2}}
  store:
    source: stores
    key: [store_id]
    snapshot: true
    columns: {store_id: text, region: {type: text, scd: 2}}
  product:
    source: products
    key: [product_id]
    columns: {product_id: text}
facts:
  sales:
    source: sales
    grain: [order_id, line]
    event_at: sold_at
    version_at: revision
    deleted: is_void
    filter: order_id <> 99
    columns: {order_id: integer, line: integer, sold_at: timestamp, revision: integer, is_void: boolean}
    references:
      customer: {key: [customer_id], when_missing: infer}
      product: {key: [product_id], when_missing: queue, max_wait: 1d, then: discard}
  clicks:
    source: clicks
    append_only: true
    event_at: clicked_at
    columns: {clicked_at: date, Page Name: text}
  vitals:
    source: vitals
    grain: [visit_id]
    event_at: taken_at
    columns: {visit_id: integer, taken_at: date}
    values:
      when_missing: discard
      mappings:
        - {column: pulse, measurement: Heart rate, unit: bpm}
        - {column: flu, measurement: Flu, codeset: results}
codesets:
  results: {codes: {POS: positive}, when_missing: unknown}
"""
SALES = "order_id,line,sold_at,revision,is_void,customer_id,product_id\n"
CUSTOMERS = "customer_id,changed_at,tier\n"
FIRST, SECOND = datetime(2024, 3, 1), datetime(2024, 3, 3)


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("stories"))
    project.model(MODEL)
    project.deliver("products/1.csv", "product_id\nP1\n")
    project.deliver("customers/1.csv", CUSTOMERS + "C1,2024-01-01,bronze\nC1,2024-02-20,silver\n")
    project.deliver("stores/2024-01-01.csv", "store_id,region\nS1,North\nS2,South\n")
    project.deliver("vitals/1.csv", "visit_id,taken_at,pulse,flu\n1,2024-02-10,60,POS\n")
    clicks = "".join(f"2024-02-{day},it's (a=b\n" for day in range(10, 22))
    project.deliver("clicks/1.csv", "clicked_at,Page Name\n" + clicks)
    project.deliver(
        "sales/1.csv",
        SALES
        + "1,1,2024-02-10 09:00,2,,c1,P1\n"
        + "1,2,2024-02-10 10:00,1,,C2,P2\n"
        + "2,1,2024-02-10 10:00,1,,C3,P3\n"
        + "3,1,2024-02-10 10:00,1,,C4,P1\n"
        + "x,1,2024-02-10 10:00,1,,C1,P1\n"
        + "99,1,2024-02-10 10:00,1,,C1,P1\n",
    )
    project.run("load --now 2024-03-01")
    project.deliver("products/2.csv", "product_id\nP2\n")
    long_history = "".join(f"C7,{1901 + year}-01-01,tier {year}\n" for year in range(120))
    project.deliver("customers/2.csv", CUSTOMERS + "C1,2024-02-01,gold\nC4,2024-01-01,gold\n" + long_history)
    project.deliver("stores/2024-02-01.csv", "store_id,region\nS1,North\n")
    project.deliver("vitals/2.csv", "visit_id,taken_at,pulse,flu\n1,2024-02-10,,POS\n")
    project.deliver("sales/2.csv", SALES + "1,1,2024-02-10 09:00,1,,C1,P1\n3,1,,2,true,,\n3,1,,2,true,,\n")
    project.run("load --now 2024-03-03")
    with open_warehouse(project.star, read_only=True) as warehouse:
        yield lambda *arguments, **options: explain(warehouse, *arguments, **options)


def test_supersession_and_rekeying(ask):
    [story] = ask("sales", [1, 1]).stories
    older, newer = story.rows
    assert story.key == {"order_id": 1, "line": 1}
    assert (older.state, older.superseded_by) == ("superseded", Origin("sales/1.csv", 2, FIRST))
    assert "whose revision is newer (2) although it came first" in older.notes[-1]
    assert older.rekeyings == []
    late_record = Origin("customers/2.csv", 2, SECOND)
    assert newer.rekeyings == [Rekeying(SECOND, "load", "customer_key", 1, late_record)]
    assert "with tier gold, valid from 2024-02-01 05:00 until 2024-02-20 05:00" in newer.pointers[0].why


def test_a_wait_that_ends_with_the_member(ask):
    [row] = ask("sales", {"order_id": 1, "line": 2}).stories[0].rows
    assert row.wait == Wait(FIRST, SECOND, "product P2 has not arrived")
    assert "an inferred member, which stands in for customer C2" in row.pointers[0].why


def test_a_wait_that_runs_out(ask):
    told = str(ask("sales", ["2", "line=1"]))
    assert "sales order_id 2, line 1 was discarded." in told
    assert "Its wait for product ran out, so `discard` applied." in told
    assert "sales has 1 row discarded for lack of it" in str(ask("product", "P3"))


def test_a_deletion_and_its_duplicate(ask):
    [story] = ask("sales", [3]).stories
    assert story.headline == "sales order_id 3, line 1 is deleted."
    assert [row.state for row in story.rows] == ["superseded", "deleted", "duplicate"]
    assert "It says the same as sales/2.csv, line 3, so it changes nothing." in story.rows[2].notes


@pytest.mark.parametrize(
    ("key", "place", "grains"),
    [
        ([1], {}, [(1, 1), (1, 2)]),
        (["CUSTOMER_ID=C1", "revision=2"], {}, [(1, 1)]),
        (["sold_at=2024-02-10 09:00"], {}, [(1, 1)]),
        ({"sold_at": "2024-02-10T14:00Z"}, {}, [(1, 1)]),
        ([], {"file": "2.csv"}, [(1, 1), (3, 1)]),
        ([], {"file": "landing/sales/1.csv", "line": 3}, [(1, 2)]),
        ([], {"file": "ales/1.csv"}, []),
        ([9], {}, []),
        ([10**50], {}, []),
    ],
)
def test_ways_to_ask(ask, key, place, grains):
    explanation = ask("sales", key, **place)
    assert [tuple(story.key.values()) for story in explanation.stories] == grains
    assert any("has no row with" in note for note in explanation.notes) == (not grains)


def test_an_unknown_column_is_refused(ask):
    with pytest.raises(UsageError, match="Did you mean order_id"):
        ask("sales", {"order": 1})


def test_rows_that_were_never_typed(ask):
    assert "It was rejected: order_id: 'x'" in str(ask("sales", file="sales/1.csv", line=6))
    assert "It was discarded: the filter leaves it out." in str(ask("sales", [99, 1]))


def test_a_log_is_searched_by_any_column(ask):
    explanation = ask("clicks", ["page name=it's (a=b"])
    assert len(explanation.stories) == 10
    assert explanation.stories[0].rows[0].values == {
        "clicked_at": date(2024, 2, 10),
        "Page Name": "it's (a=b",
    }
    assert explanation.notes[0].startswith("More than 10 match")


def test_values(ask):
    told = str(ask("vitals", [1]))
    assert "It was superseded because the next edition, in vitals/2.csv, line 2, lacks it." in told
    assert "codeset_results translates POS to positive." in told


def test_a_members_history(ask):
    [story] = ask("customer", "c1").stories
    assert [version.values["tier"] for version in story.versions] == ["bronze", "gold", "silver"]
    assert ["back-dated" in " ".join(row.notes) for row in story.rows] == [False, True, False]
    assert story.versions[1].notes[-1] == "Used by 1 active fact in sales."


def test_inferred_members(ask):
    assert "It was inferred from sales/1.csv" in str(ask("customer", "C2"))
    assert "It began as an inferred member" in str(ask("customer", "C4"))
    assert "inferred" not in str(ask("customer", "C1"))


def test_a_long_history_is_told_from_its_end(ask):
    [story] = ask("customer", "C7").stories
    assert "It has 120 versions. These are the latest 100." in story.notes
    assert (len(story.versions), story.versions[-1].is_current) == (100, True)


def test_absence_from_a_snapshot(ask):
    [story] = ask("store", "S2").stories
    assert story.headline == "store store_id S2 is deleted."
    assert story.rows[-1].origin == Origin("stores/2024-02-01.csv", None, SECOND)
    assert "The member is missing from this snapshot." in story.rows[-1].notes


@pytest.mark.parametrize("header", ["Store ID", "branch"])
def test_a_reject_is_found_under_any_header_that_a_load_would_read(project, header):
    project.model("""
        dimensions:
          store:
            source: stores
            key: [id]
            columns: {id: {type: integer, from: [store_id, branch]}, opened: date}
    """)
    project.deliver("stores/1.csv", f"{header},opened\n7,someday\n")
    project.run("load")
    told = project.run("explain store 7")
    assert "stores/1.csv, line 2" in told and "someday" in told
