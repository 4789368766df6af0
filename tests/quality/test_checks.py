"""Each check passes on a sound warehouse, and fails on the fault that it is for."""

import shutil
from datetime import datetime

import pytest
import sqlglot

from lateetl_assets.errors import ModelError
from lateetl_assets.inspection.checks import checks_of, measure_all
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
        *("refused_files", "rejects", "indicators", "unknown_customer", "inferred_customer"),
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
    assert (overdue.passed, overdue.figures) == (False, {"inferred": 2, "overdue": 2, "oldest_age_days": 8})
    assert overdue.worst[0] == {"natural_key": "C8", "inferred_at": "2024-03-02 00:00:00"}

    shop.deliver("customers/2.csv", "customer_id,since,tier\nC8,2024-01-01,a\nC9,2024-01-01,a")
    shop.run("load")
    assert measure(shop, "sales", "inferred_customer").passed
    assert measure(shop, "customer", "overdue_members", now="2024-03-10").passed


def test_a_queue_fails_by_age_or_by_size(shop):
    load(shop, {"id": 199, "product_id": "P9"}, {"id": 200, "product_id": "P9"})
    assert measure(shop, "sales", "queue").passed
    found = measure(shop, "sales", "queue", now="2024-03-12")
    assert (found.passed, found.figures) == (False, {"rows": 2, "oldest_age_days": 10})
    assert (found.worst[0]["missing_key"], found.worst[0]["total_amount"]) == ("P9", "10.00")
    shop.model(MODEL + "    checks: {queue: {max_rows: 1}}")
    assert not measure(shop, "sales", "queue").passed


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
    assert [(row["path"], row["line"]) for row in found.worst] == [("sales/2.csv", 2)]
    load(shop, {"id": 199}, {"id": 200})
    assert measure(shop, "sales", "rejects").passed


def test_discards(shop):
    load(shop, {"id": 199, "till_id": "T9"}, {"id": 200})
    found = measure(shop, "sales", "discards")
    assert (found.passed, found.worst) == (False, [{"reason": "till T9 has not arrived", "row_count": 1}])


def test_refused_files(shop):
    shop.deliver("sales/2.csv", "id,colour\n1,red")
    shop.run("load", exit_code=1)
    found = measure(shop, "sales", "refused_files")
    assert (found.passed, found.worst[0]["path"]) == (False, "sales/2.csv")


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
