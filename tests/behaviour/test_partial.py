"""Partial rows at their edges. Orders of arrival and retractions are drawn in tests/proof."""

import json
from datetime import date, datetime

import pytest

from tests.test_scenarios import assert_sound

FACT = """
    dimensions:
      customer: {source: customers, key: [customer_id], columns: {customer_id: text, name: text}}
    facts:
      orders:
        source: orders
        partial: true
        grain: [id]
        version_at: v
        event_at: day
        deleted: gone
        references:
          customer: {key: [customer_id], when_missing: infer, carry: {name: buyer}}
        columns:
          id: integer
          v: integer
          day: date
          gone: boolean
          price: integer
          count: {type: integer, default: 1}
          city: {type: text, from: address.city}
          total: {type: integer, derive: price * count}
"""
DIMENSION = """
    dimensions:
      person:
        source: people
        partial: true
        key: [id]
        version_at: v
        deleted: gone
        columns:
          id: integer
          v: integer
          gone: boolean
          city: text
          joined: {type: text, scd: 0}
          name: {type: text, derive: "first || ' ' || last"}
"""
MILESTONES = """
    facts:
      orders:
        sources:
          orders: {}
          shipments: {}
        partial: true
        grain: [id]
        event_at: day
        columns:
          id: integer
          day: date
          shipped: date
          status: text
"""
DAY = "2024-03-04"


@pytest.fixture(autouse=True)
def ends_sound(project):
    yield
    assert_sound(project)


def send(project, path, *records):
    project.deliver(f"{path}.jsonl", "".join(json.dumps({"id": 1} | each) + "\n" for each in records))
    return project.run("load")


def orders(project, columns):
    return project.rows(f"SELECT {columns} FROM fact_orders")


def test_a_default_holds_only_until_a_row_gives_the_column(project):
    project.model(FACT)
    send(project, "orders/3", {"v": 3, "day": DAY, "price": 5})
    assert orders(project, "count, total, customer_key") == [(1, 5, -2)]
    send(project, "orders/1", {"v": 1, "count": 4, "price": 2, "customer_id": "C1"})
    assert orders(project, "count, total, customer_key") == [(4, 20, 1)]
    project.run("retract orders/1.jsonl")
    assert orders(project, "count, total, customer_key") == [(1, 5, -2)]
    moves = project.rows("SELECT change_sign * total FROM changes_orders ORDER BY change_key, change_sign")
    assert moves == [(5,), (-5,), (20,), (-20,), (5,)]


def test_a_deletion_gives_no_values_and_holds_until_it_is_taken_back(project):
    project.model(FACT)
    deletion = {"v": 2, "gone": True, "price": None}
    send(project, "orders/1", {"v": 1, "day": DAY, "price": 5}, deletion, {"v": 3, "count": 2})
    assert orders(project, "total") == []
    send(project, "orders/2", {"v": 4, "gone": False})
    assert orders(project, "total") == [(10,)]


def test_a_deletion_that_is_derived_from_a_column_outlasts_other_sources_rows(project):
    project.model(
        MILESTONES + "          gone: {type: boolean, derive: status = 'void'}\n        deleted: gone\n"
    )
    send(project, "orders/1", {"day": DAY, "status": "placed"}, {"status": "void"})
    send(project, "shipments/1", {"shipped": DAY})
    assert orders(project, "id") == []


def test_rows_of_one_file_conflict_only_if_one_overwrites_the_other(project):
    project.model(MILESTONES)
    added, overwritten = (
        [{"day": DAY}, {"status": "a"}],
        [{"id": 2, "day": DAY, "status": each} for each in "ab"],
    )
    assert "1 row replaced a different row" in send(project, "orders/1", *added, *overwritten)


def test_a_fact_is_flagged_for_as_long_as_it_has_a_value_out_of_bounds(project):
    model = MILESTONES.replace("status: text", "price: {type: integer, bounds: [0, 9]}")
    project.model(model + "          lag: {type: integer, derive: shipped - day, bounds: [0, 5]}\n")
    flagged = "SELECT id FROM fact_orders JOIN dim_audit USING (audit_key) WHERE is_out_of_bounds ORDER BY id"
    send(project, "orders/1", {"day": DAY, "price": 10}, {"id": 2, "day": DAY}, {"id": 3, "day": DAY})
    send(
        project,
        "shipments/1",
        {"shipped": DAY},
        {"id": 2, "shipped": "2024-03-01"},
        {"id": 3, "shipped": DAY},
    )
    assert project.rows(flagged) == [(1,), (2,)]
    send(project, "orders/2", {"price": 1}, {"id": 2, "day": "2024-03-01"})
    assert project.rows(flagged) == []


def test_the_queue_counts_a_value_once_however_many_rows_took_it(project):
    project.model(FACT)
    send(project, "orders/1", {"v": 1, "price": 5}, {"v": 2, "count": 2})
    assert project.rows("SELECT queued_rows, total_price FROM waiting_orders") == [(2, 5)]


def test_an_object_that_is_set_to_null_is_emptied(project):
    project.model(FACT)
    send(project, "orders/1", {"v": 1, "day": DAY, "address": {"city": "York"}}, {"v": 2, "address": {}})
    assert orders(project, "city") == [("York",)]
    send(project, "orders/2", {"v": 3, "address": None})
    assert orders(project, "city") == [(None,)]


@pytest.mark.system
def test_a_reject_that_is_read_again_still_lacks_what_it_lacked(project):
    project.model(FACT)
    send(project, "orders/1", {"v": 1, "day": DAY, "price": 5, "count": 3}, {"v": 2, "price": 6.2})
    assert orders(project, "total") == [(15,)]
    project.model(FACT.replace("price: integer", "price: {type: integer, round: true}"))
    project.run("load")
    assert orders(project, "total") == [(18,)]


def test_a_merged_row_that_its_derive_does_not_fit_waits_with_the_reason(project):
    project.model(FACT.replace("price * count", "price / count"))
    send(project, "orders/1", {"v": 1, "day": DAY, "price": 6, "count": 3}, {"v": 2, "count": 4})
    assert orders(project, "total") == [(2,)]
    [(reason,)] = project.rows("SELECT reason FROM queue_orders")
    assert reason == "total: `price / count` fails on the merged row, or does not fit integer exactly"
    send(project, "orders/2", {"v": 3, "price": 16})
    assert orders(project, "total") == [(4,)]


@pytest.mark.system
def test_forgetting_reaches_a_row_that_does_not_name_the_member(project):
    project.model(FACT)
    send(project, "orders/1", {"v": 1, "buyer": "Ann"}, {"v": 2, "day": DAY, "customer_id": "C1"})
    assert project.rows("SELECT name FROM dim_customer WHERE customer_key > 0") == [("Ann",)]
    project.run("forget customer C1")
    send(project, "orders/2", {"v": 3, "buyer": "Annie"})
    assert project.rows("SELECT DISTINCT buyer FROM lateetl_rows_orders") == [(None,)]
    assert project.rows("SELECT name FROM dim_customer WHERE customer_key > 0") == [(None,)]


def test_a_late_older_version_gives_only_what_no_newer_one_has(project):
    project.model(DIMENSION)
    send(project, "people/1", {"v": 3, "city": "York", "gone": False}, {"v": 5})
    send(project, "people/2", {"v": 1, "city": "Bath", "first": "Ann", "last": "Lee"}, {"v": 2, "gone": True})
    found = project.rows("SELECT v, city, name, is_deleted FROM dim_person WHERE id = 1")
    assert found == [(5, "York", "Ann Lee", False)]


def test_type_0_keeps_the_first_value_that_was_given(project):
    project.model(DIMENSION)
    for day, record in enumerate([{"city": "York"}, {"joined": "web"}, {"joined": "shop"}], 1):
        send(project, f"people/2024-03-0{day}", {"v": day} | record)
    assert project.rows("SELECT joined FROM dim_person WHERE id = 1") == [("web",)]


def test_a_row_with_some_undeclared_inputs_of_a_derive_is_rejected(project):
    project.model(DIMENSION)
    send(project, "people/1", {"v": 1, "first": "Ann", "last": "Lee"}, {"v": 2, "last": "Day"})
    assert project.rows("SELECT name FROM dim_person WHERE id = 1") == [("Ann Lee",)]
    [(reason,)] = project.rows("SELECT reason FROM rejects_person")
    assert reason.startswith("the row lacks a column that the derive of name reads")


def test_the_filter_judges_the_merged_row(project):
    project.model(MILESTONES + "        filter: status <> 'test'\n")
    send(project, "shipments/1", {"shipped": DAY}, {"id": 2, "shipped": DAY})
    assert sorted(project.rows("SELECT reference, missing_key FROM waiting_orders")) == [
        ("day", "1"),
        ("day", "2"),
    ]
    assert "orders, shipments" in project.run("status")
    send(project, "orders/1", {"day": DAY, "status": "real"}, {"id": 2, "day": DAY, "status": "test"})
    assert orders(project, "id, shipped") == [(1, date(2024, 3, 4))]
    assert project.rows("SELECT count(*) FROM queue_orders") == [(0,)]


@pytest.mark.system
def test_a_change_of_model_reaches_merged_rows_whose_files_are_gone(project):
    project.model(MILESTONES)
    send(project, "shipments/1", {"shipped": "2024-03-07", "status": "shipped"})
    send(project, "orders/1", {"day": DAY, "status": "placed"})
    assert orders(project, "status") == [("shipped",)]
    told = " ".join(project.run("explain orders 1").split())
    assert "It was merged into shipments/1.jsonl, line 1, whose source is listed later." in told
    assert "Merged with the rows before it, it also has day 2024-03-04." in told
    for file in project.folder.glob("landing/*/*"):
        file.unlink()
    changed = MILESTONES.replace("orders: {}\n          shipments: {}", "shipments: {}\n          orders: {}")
    changed = changed.replace("status: text", "stage: {type: text, from: status}")
    project.model(changed + "          lag: {type: integer, derive: shipped - day}\n          note: text\n")
    project.run("load")
    assert orders(project, "stage, lag, note") == [("placed", 3, None)]


@pytest.mark.system
def test_sources_merge_once_the_fact_is_partial_and_part_again_when_it_is_not(project):
    apart = MILESTONES.replace("partial: true", "").replace(
        "shipped: date", "shipped: {type: date, optional: true}"
    )
    project.model(apart)
    send(project, "orders/1", {"day": DAY, "status": "placed", "shipped": DAY})
    send(project, "shipments/1", {"day": DAY, "status": "shipped"})
    before = sorted(orders(project, "status, shipped"))
    project.model(MILESTONES)
    project.run("load")
    assert orders(project, "status, shipped") == [("shipped", date(2024, 3, 4))]
    project.model(apart)
    project.run("load")
    assert (
        sorted(orders(project, "status, shipped"))
        == before
        == [("placed", date(2024, 3, 4)), ("shipped", None)]
    )


def test_a_record_that_lacks_a_reference_keeps_it(project):
    project.model("""
        dimensions:
          person:
            sources: {people: {}, payroll: {without: [manager]}}
            partial: true
            key: [id]
            columns: {id: integer, grade: text}
            references:
              manager: {dimension: person, key: [boss], when_missing: infer, when_empty: discard}
    """)
    send(project, "people/1", {"boss": 2})
    send(project, "payroll/1", {"grade": "A", "boss": 3})
    joined = "dim_person AS staff JOIN dim_manager AS manager ON manager.manager_key = staff.manager_key"
    assert project.rows(f"SELECT staff.grade, manager.id FROM {joined} WHERE staff.id = 1") == [("A", 2)]


@pytest.mark.system
def test_an_adopted_version_is_whole(project):
    project.model("""
        dimensions:
          person:
            source: people
            partial: true
            key: [id]
            effective_at: at
            columns: {id: integer, at: date, city: {type: text, scd: 2}, plan: {type: text, scd: 2}}
    """)
    old = "id,valid_from,valid_to,city,plan\n1,2023-01-01,2023-06-01,York,gold\n1,2023-06-01,,Bath,\n"
    project.write("old.csv", old)
    project.run("adopt person old.csv")
    send(project, "people/1", {"at": DAY, "plan": "free"})
    assert project.rows("SELECT valid_to, city, plan FROM dim_person WHERE id = 1 ORDER BY 1") == [
        (datetime(2023, 6, 1), "York", "gold"),
        (datetime(2024, 3, 4), "Bath", None),
        (datetime(9999, 12, 31), "Bath", "free"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("grain: [id]", "append_only: true", "partial does not go with append_only"),
        ("grain: [id]", "grain: [id]\n        replace_by: snapshot", "sets or snapshots"),
        ("day: date", "day: {type: date, default: path}", "cannot take its path's date"),
        ("status: text", "a: {type: text, derive: b}\n          b: {type: text, derive: a}", "from itself"),
    ],
)
def test_what_cannot_be_merged_is_refused(project, old, new, complaint):
    project.model(MILESTONES.replace(old, new))
    assert complaint in " ".join(project.run("load", exit_code=2).split())


def test_a_value_derived_from_merged_rows_is_read_as_one_from_a_whole_row(project):
    project.model("""
        dimensions:
          part:
            source: parts
            partial: true
            key: [id]
            columns:
              id: integer
              a: text
              b: text
              code: {type: text, derive: a || b, nulls: [NA], default: none}
    """)
    send(project, "parts/1", {"a": "N", "b": "A"}, {"id": 2, "a": "N"}, {"id": 2, "b": "A"})
    assert project.rows("SELECT code FROM dim_part WHERE id > 0") == [("none",)] * 2


def test_a_row_that_is_judged_again_and_stays_as_it_was_is_not_written_again(project):
    project.model(FACT)
    send(project, "orders/1", {"v": 1, "day": DAY, "price": 5, "customer_id": "C1"}, {"v": 2, "price": 6})
    send(project, "customers/1", {"customer_id": "C1", "name": "Ann"})
    stamp = "SELECT audit_key FROM fact_orders_history WHERE v = 1"
    [before] = project.rows(stamp)
    send(project, "orders/2", {"v": 3, "price": 7})
    assert project.rows(stamp) == [before]
