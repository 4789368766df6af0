"""Each check passes on a sound warehouse, and fails on the fault that it is for."""

import shutil
from datetime import datetime, timedelta

import pytest
import sqlglot

from lateetl_assets import api
from lateetl_assets.errors import ModelError
from lateetl_assets.inspection.checks import checks_of, measure_all, next_turn
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.sql import render
from tests.project import Project
from tests.quality.measure import measure

MODEL = """
dimensions:
  customer:
    source: customers
    key: customer_id
    effective_at: since
    columns: {customer_id: text, since: date, tier: {type: text, scd: 2}}
  product: {source: products, key: product_id, columns: {product_id: text}}
  store: {source: stores, key: store_id, columns: {store_id: text}}
  till: {source: tills, key: till_id, columns: {till_id: text}}
facts:
  sales:
    source: sales
    grain: id
    event_at: sold
    columns: {id: integer, sold: date, amount: {type: "decimal(9,2)", bounds: [0, 100]}}
    references:
      customer: {key: customer_id, when_missing: infer}
      product: {key: product_id, when_missing: queue}
      store: {key: store_id, when_missing: unknown}
      till: {key: till_id, when_missing: discard}
"""
SOUND = {"amount": 5, "customer_id": "C1", "product_id": "P1", "store_id": "S1", "till_id": "T1"}


def sales(*rows):
    lines = [{"id": None, "sold": "2024-03-01", **SOUND, **row} for row in rows]
    return "\n".join(",".join(map(str, line)) for line in (lines[0], *(each.values() for each in lines)))


def load(project, *rows):
    project.deliver("sales/2.csv", sales(*rows))
    project.run("load --now 2024-03-02")


def tamper(project, statement):
    with open_warehouse(project.star) as warehouse, warehouse.transaction():
        warehouse.engine.run(sqlglot.parse_one(statement, dialect="duckdb"))


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("loaded"))
    project.model(MODEL)
    project.deliver("customers/1.csv", "customer_id,since,tier\nC1,2024-01-01,a\nC1,2024-02-01,b")
    for name, key in (("product", "P1"), ("store", "S1"), ("till", "T1")):
        project.deliver(f"{name}s/1.csv", f"{name}_id\n{key}")
    project.deliver("sales/1.csv", sales(*({"id": number} for number in range(1, 199))))
    project.run("load --now 2024-03-01")
    return project


@pytest.fixture
def shop(loaded, project):
    shutil.copytree(loaded.folder, project.folder, dirs_exist_ok=True)
    return project


def test_every_check_passes_on_a_sound_warehouse(loaded):
    star = loaded.star
    with open_warehouse(star, read_only=True) as warehouse:
        found = {
            f"{table.name}.{check.name}": check.measure(warehouse)
            for table in star.tables.values()
            for check in checks_of(star, table)
        }
    assert [name for name, each in found.items() if not (each.passed and each.figures)] == []
    assert [name.removeprefix("sales.") for name in found if name.startswith("sales.")] == [
        *("last_load", "refused_files", "rejects", "indicators", "unknown_customer", "inferred_customer"),
        *("unknown_store", "queue", "discards", "accounting", "conflicts", "held_back"),
    ]


def test_a_large_table_does_not_hide_a_bad_day(shop):
    load(shop, {"id": 199, "store_id": "S9"}, {"id": 200})
    found = measure(shop, "sales", "unknown_store")
    assert not found.passed
    assert found.figures == {"rows": 1, "rate": 0.005, "last_load_rows": 1, "last_load_rate": 0.5}
    assert found.worst == [{"natural_key": "S9", "row_count": 1}]


def test_inferred_members_fail_until_they_come(shop):
    load(shop, *({"id": 200 + n, "customer_id": key} for n, key in enumerate(["C8", "C9", "C9"])))
    found = measure(shop, "sales", "inferred_customer")
    assert not found.passed
    assert found.worst == [{"natural_key": "C9", "row_count": 2}, {"natural_key": "C8", "row_count": 1}]
    assert measure(shop, "customer", "overdue_members", now="2024-03-09").passed
    overdue = measure(shop, "customer", "overdue_members", now="2024-03-10")
    assert (overdue.passed, overdue.figures) == (
        False,
        {"inferred": 2, "overdue": 2, "oldest_age_hours": 192},
    )
    assert overdue.worst[0] == {"natural_key": "C8", "inferred_at": "2024-03-02 00:00:00"}

    shop.deliver("customers/2.csv", "customer_id,since,tier\nC8,2024-01-01,a\nC9,2024-01-01,a")
    shop.run("load")
    assert measure(shop, "sales", "inferred_customer").passed
    assert measure(shop, "customer", "overdue_members", now="2024-03-10").passed


def test_a_queue_fails_by_rate_age_or_size(shop):
    load(shop, {"id": 199, "product_id": "P9"}, {"id": 200, "product_id": "P9"})
    found = measure(shop, "sales", "queue")
    assert not found.passed
    assert found.message.startswith("Queued rows: 2 of 200 (1%), and 100% of the last load. The limit is 5%")

    shop.model(MODEL + "    checks: {queue: {max_rate: 100%, max_age: 1m}}")
    found = measure(shop, "sales", "queue", now="2024-03-02T00:01:00")
    assert found.passed
    assert found.worst == [
        {
            **{"waits_for": "product", "missing_key": "P9", "queued_rows": 2, "total_amount": "10.00"},
            **{"waiting_since": "2024-03-02 00:00:00", "due_from": "products"},
        }
    ]
    found = measure(shop, "sales", "queue", now="2024-03-02T00:01:01")
    assert not found.passed
    assert "has waited for 1 minute 1 second. The limit is 1 minute." in found.message

    shop.model(MODEL + "    checks: {queue: {max_rate: 100%, max_rows: 1}}")
    assert not measure(shop, "sales", "queue").passed


def test_the_next_turn_is_just_when_a_check_fails_by_age(shop):
    shop.model(MODEL + "    freshness: 3d\n    checks: {queue: {max_rate: 100%, max_age: 1h}}")
    load(shop, {"id": 199, "product_id": "P9"}, {"id": 200, "customer_id": "C9"})
    star, now, turns = shop.star, datetime(2024, 3, 2), {}
    checks = [check for table in star.tables.values() for check in checks_of(star, table)]
    with open_warehouse(star, read_only=True) as warehouse:
        while turn := next_turn(checks, warehouse, now):
            earlier, now = turn - timedelta(seconds=1), turn
            both = zip(checks, *(measure_all(checks, warehouse, at) for at in (earlier, now)), strict=True)
            turns[str(turn)] = [check.name for check, before, after in both if before.passed > after.passed]
    assert turns == {
        "2024-03-02 01:00:01": ["queue"],
        "2024-03-05 00:00:01": ["freshness"],
        "2024-03-09 00:00:01": ["overdue_members"],
    }


def test_catching_up_with_a_dimension_does_not_make_a_fact_fresh(shop):
    shop.model(MODEL + "    freshness: 3d")
    load(shop, {"id": 199, "product_id": "P9"})
    shop.deliver("products/2.csv", "product_id\nP9")
    shop.run("load --now 2024-03-10")
    found = measure(shop, "sales", "freshness", now="2024-03-10")
    assert not found.passed
    assert found.message == "The last delivery from sales came 8 days ago. The limit is 3 days"


def test_an_indicator_over_its_limit(shop):
    load(shop, {"id": 199, "amount": 500}, {"id": 200})
    found = measure(shop, "sales", "indicators")
    assert not found.passed
    assert found.figures["is_out_of_bounds_rate"] == 0.005
    assert found.worst == [
        {"indicator": "is_out_of_bounds", "id": 199, "source_path": "sales/2.csv", "source_line": 2}
    ]


def test_rejects_fail_until_their_file_is_mended(shop):
    load(shop, {"id": 199, "amount": "lots"}, {"id": 200})
    found = measure(shop, "sales", "rejects")
    assert (found.passed, found.figures["last_load_rate"]) == (False, 0.5)
    assert found.worst == [
        {"path": "sales/2.csv", "reason": "amount: '…' is not a number", "row_count": 1, "first_line": 2}
    ]
    load(shop, {"id": 199}, {"id": 200})
    assert measure(shop, "sales", "rejects").passed


def test_rejects_stop_counting_when_their_file_is_deleted(shop):
    load(shop, {"id": 199, "amount": "lots"}, {"id": 200})
    landing = (shop.folder / "landing").rename(shop.folder / "unmounted")
    assert not measure(shop, "sales", "rejects").passed
    (landing.rename(shop.folder / "landing") / "sales/2.csv").unlink()
    found = measure(shop, "sales", "rejects")
    assert found.passed
    assert "rejects_sales keeps 1 more" in found.message


def test_a_frame_is_no_deleted_file(shop):
    from pandas import DataFrame

    frame = DataFrame([{"id": 199, "sold": "2024-03-01", **SOUND, "amount": "lots"}])
    api.Project.from_file(shop.folder).load(frames={"sales": frame})
    assert not measure(shop, "sales", "rejects").passed


def test_no_check_repeats_a_value_from_a_row(shop):
    shop.deliver("sales/3.csv", "7,2024-03-01,Ann Secret,C1,P1,S1,T1\n8,2024-03-01,5,C1,P1,S1,T1")
    shop.deliver("sales/4.csv", sales({"id": 300, "sold": "03/04/2024"}))
    shop.deliver(
        "sales/2.csv", sales({"id": 199, "amount": "Ann O'Secret"}, {"id": 200, "amount": "5,Secret"})
    )
    shop.run("load", exit_code=1)
    found = [measure(shop, "sales", name) for name in ("rejects", "refused_files")]
    assert [len(each.worst) for each in found] == [2, 2]
    assert "Secret" not in str(found) and "03/04" not in str(found)


def test_discards(shop):
    load(shop, {"id": 199, "till_id": "T9"}, {"id": 200})
    found = measure(shop, "sales", "discards")
    assert (found.passed, found.worst) == (False, [{"reason": "till T9 has not arrived", "row_count": 1}])


def test_refused_files(shop):
    shop.deliver("sales/2.csv", "id,colour\n1,red")
    shop.run("load", exit_code=1)
    found = measure(shop, "sales", "refused_files")
    assert (found.passed, found.worst[0]["path"]) == (False, "sales/2.csv")
    assert found.message.startswith("sales/2.csv was refused: the columns ")


def test_a_table_that_cannot_load_says_why(shop):
    shop.deliver("products/2.csv", "colour\nred")
    shop.run("load", exit_code=1)
    found = measure(shop, "sales", "last_load")
    assert not found.passed
    assert found.message == "It cannot load, because product has a refused file, products/2.csv"


def test_conflicts_and_held_back_corrections(shop):
    load(shop, {"id": 199}, {"id": 199, "amount": 6}, {"id": 7, "product_id": "P9"})
    for name, row in (("conflicts", (199, 3)), ("held_back", (7, 4))):
        found = measure(shop, "sales", name)
        assert (found.passed, [(each["id"], each["source_line"]) for each in found.worst]) == (False, [row])


def test_a_gap_in_a_history(shop):
    tamper(shop, "UPDATE dim_customer SET valid_to = TIMESTAMP '2024-01-15' WHERE tier = 'a'")
    found = measure(shop, "customer", "intervals")
    assert (found.passed, found.worst[0]["subject"]) == (False, "C1")


def test_a_lost_row(shop):
    tamper(shop, "DELETE FROM lateetl_rows_sales WHERE id = 7")
    found = measure(shop, "sales", "accounting")
    assert not found.passed
    assert "sales/1.csv" in found.message


def test_a_row_that_is_lost_from_the_stated_figures_too(shop):
    tamper(shop, "DELETE FROM lateetl_rows_sales WHERE id = 7")
    tamper(shop, """UPDATE lateetl_state SET value = replace(value, '"active": 198', '"active": 197')""")
    found = measure(shop, "sales", "accounting")
    assert (found.passed, found.worst) == (
        False,
        [{"subject": "sales/1.csv, with 198 received and 197 found", "offences": 1}],
    )


def test_a_tables_checks_read_nothing_twice(shop, monkeypatch):
    faults = [{"store_id": "S9"}, {"customer_id": "C9"}, {"till_id": "T9"}, {"amount": "lots"}]
    load(shop, *({"id": 200 + n, **fault} for n, fault in enumerate(faults)))
    star, now, statements = shop.star, datetime(2024, 3, 3), []
    checks = checks_of(star, star.facts["sales"])
    with open_warehouse(star, read_only=True) as warehouse:
        one_by_one = [check.measure(warehouse, now) for check in checks]
        rows = warehouse.engine.rows
        monkeypatch.setattr(warehouse.engine, "rows", lambda query: statements.append(query) or rows(query))
        assert list(measure_all(checks, warehouse, now)) == one_by_one
    assert len({render(each) for each in statements}) == len(statements) > 0


def test_a_check_that_cannot_be_measured_stops_no_other(shop):
    shop.model(MODEL + "      branch: {dimension: store, key: branch_id, when_missing: unknown}")
    star = shop.star
    checks = checks_of(star, star.facts["sales"])
    with open_warehouse(star, read_only=True) as warehouse:
        found = zip(checks, measure_all(checks, warehouse, datetime(2024, 3, 3)), strict=True)
        failed = {check.name: each.message for check, each in found if not each.passed}
    assert list(failed) == ["unknown_branch"]
    assert failed["unknown_branch"].startswith("It could not be measured")


def test_thresholds_and_severity_come_from_the_model(shop):
    load(shop, {"id": 199, "store_id": "S9"}, {"id": 200})
    unknown = "unknown_members: {references: {store: 50%}, severity: error}"
    shop.model(MODEL + "    checks: {" + unknown + ", discards: {severity: off}}")
    severities = {each.name: each.severity for each in checks_of(shop.star, shop.star.facts["sales"])}
    assert (severities["unknown_store"], severities["rejects"]) == ("error", "warn")
    assert "discards" not in severities
    assert measure(shop, "sales", "unknown_store").passed


def test_a_rate_is_a_fraction_or_has_its_sign(project):
    project.model(MODEL + "    checks: {rejects: {max_rate: 5}}")
    with pytest.raises(ModelError, match="'5' is not a rate"):
        assert project.star
