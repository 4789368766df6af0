"""A sound warehouse is damaged in each way that `verify` knows, inside a transaction that is then undone."""

from dataclasses import replace

import pytest

from lateetl_assets.inspection.verify import RULES, verify
from lateetl_assets.warehouse.opening import open_warehouse
from tests.project import Project

MODEL = """
dimensions:
  region:
    source: regions
    key: [region_id]
    columns: {region_id: text}
  customer:
    source: customers
    key: [customer_id]
    effective_at: changed_at
    columns:
      customer_id: text
      changed_at: date
      tier: {type: text, scd: 2}
      income: {type: text, scd: 5}
    references:
      region: {key: [region_id], when_missing: queue}
  product:
    source: products
    key: [product_id]
    columns: {product_id: text}
codesets:
  channels: {codes: {w: web}, when_missing: unknown}
facts:
  sales:
    source: sales
    grain: [sale_id]
    event_at: sold_at
    dates: {shipped: shipped_at}
    columns:
      sale_id: integer
      sold_at: date
      shipped_at: date
      channel: {type: text, codeset: channels}
    references:
      customer: {key: [customer_id], when_missing: infer}
      payer: {dimension: customer, key: [payer_id], when_missing: unknown}
      product: {key: [product_id], when_missing: queue}
      party: {dimension: customer, group: [{key: guests, split: ";"}], when_missing: unknown}
  lines:
    source: lines
    grain: [line_id]
    event_at: packed_at
    columns: {line_id: integer, packed_at: date}
    parent: {fact: sales, key: [sale_id], when_missing: queue}
"""
SALES = "sale_id,sold_at,shipped_at,channel,customer_id,payer_id,product_id,guests\n"
FILES = {
    "regions/1.csv": "region_id\nR1\nR2\n",
    "products/1.csv": "product_id\nP1\n",
    "customers/1.csv": """
        customer_id,changed_at,tier,income,region_id
        C1,2024-01-01,bronze,low,R1
        C1,2024-02-01,gold,high,R1
        C2,2024-01-01,bronze,low,R2
        C3,2024-01-01,bronze,low,R9
    """,
    "sales/1.csv": SALES
    + "1,2024-01-10,2024-01-11,w,C1,C1,P1,C1;C2\n"
    + "2,2024-02-10,,w,C1,C8,P1,C2\n"
    + "3,2024-02-10,,x,C9,C2,P1,C7\n"
    + "4,2024-02-10,,w,C2,C2,P9,C2\n"
    + "5,never,,w,C2,C2,P1,C2\n"
    + "6,2024-02-10,,w,C2,C2,P1,C2\n",
    "sales/2.csv": SALES + "6,2024-02-11,,w,C2,C2,P1,C2\n",
    "lines/1.csv": "line_id,sale_id,packed_at\n1,1,2024-01-11\n2,77,2024-01-11\n",
}


def key_of(customer, tier):
    return f"(SELECT customer_key FROM dim_customer WHERE customer_id = '{customer}' AND tier = '{tier}')"


def sale(number, change):
    return f"UPDATE lateetl_rows_sales SET {change} WHERE sale_id = {number}"


def doubled(table, condition):
    return f"INSERT INTO {table} SELECT * FROM {table} WHERE {condition}"


BRONZE, GOLD, OTHER = key_of("C1", "bronze"), key_of("C1", "gold"), key_of("C2", "bronze")
IS_BRONZE, IS_GOLD = f"customer_key = {BRONZE}", f"customer_key = {GOLD}"

# What is done, and the table, the rule and some words of the finding that must follow.
DAMAGE = [
    (
        "DELETE FROM lateetl_rows_sales WHERE sale_id = 2",
        "sales",
        "accounting",
        "sales/1.csv, with 6 received and 5",
    ),
    ("DELETE FROM lateetl_set_aside", "sales", "accounting", "sales/1.csv"),
    (
        "DELETE FROM lateetl_receipts WHERE table_name = 'lines'",
        "lines",
        "accounting",
        "0 received and 2 found",
    ),
    (sale(2, "_state = 'pending'"), "sales", "accounting", "sales/1.csv"),
    ("DELETE FROM lateetl_records_region WHERE region_id = 'R2'", "region", "accounting", "regions/1.csv"),
    (sale(2, "_state = 'duplicate'"), "sales", "totals", "active, stated as 4 and found to be 3"),
    ("UPDATE dim_customer SET is_inferred = false", "customer", "totals", "inferred, stated as 1"),
    (sale(6, "_state = 'active'"), "sales", "grain", "See 6"),
    (sale(6, "_state = if(_state = 'active', 'superseded', 'active')"), "sales", "grain", "See 6"),
    (sale(1, "customer_key = 99"), "sales", "joins", "customer_key does not find exactly one row: 1. See 99"),
    (sale(1, "payer_key = 99"), "sales", "joins", "payer_key"),
    (sale(1, "party_group_key = 99"), "sales", "joins", "party_group_key"),
    (sale(1, "customer_profile_key = 99"), "sales", "joins", "customer_profile_key"),
    (sale(1, "audit_key = 99"), "sales", "joins", "whose audit_key"),
    (sale(1, "created_audit_key = 99"), "sales", "joins", "created_audit_key"),
    (sale(1, "datafeed_key = 99"), "sales", "joins", "datafeed_key"),
    ("DELETE FROM dim_date WHERE date_key = 20240110", "sales", "joins", "whose date_key"),
    ("DELETE FROM dim_date WHERE date_key = 20240111", "sales", "joins", "shipped_date_key"),
    (
        "UPDATE lateetl_rows_sales SET product_key = 99 WHERE _state = 'superseded'",
        "sales",
        "joins",
        "product_key",
    ),
    (
        doubled("dim_product", "product_id = 'P1'"),
        "sales",
        "joins",
        "product_key does not find exactly one row: 5",
    ),
    ("UPDATE dim_customer SET region_key = 99 WHERE tier = 'gold'", "customer", "joins", "region_key"),
    ("UPDATE dim_customer SET customer_profile_key = 99", "customer", "joins", "customer_profile_key"),
    ("UPDATE dim_product SET updated_audit_key = 99", "product", "joins", "updated_audit_key"),
    ("UPDATE dim_product SET created_audit_key = 99", "product", "joins", "created_audit_key"),
    ("UPDATE dim_product SET source_datafeed_key = 99", "product", "joins", "source_datafeed_key"),
    ("UPDATE bridge_customer SET customer_key = 99", "customer", "joins", "bridge_customer"),
    (sale(1, "date_key = 20240111"), "sales", "dates", "See 1"),
    (sale(1, "shipped_date_key = -2"), "sales", "dates", "See 1"),
    (sale(1, f"customer_key = {GOLD}"), "sales", "versions", "wrong customer, or version of it: 1. See C1"),
    (sale(3, f"customer_key = {OTHER}"), "sales", "versions", "wrong customer"),
    (
        f"UPDATE bridge_customer SET customer_key = {GOLD} WHERE {IS_BRONZE}",
        "sales",
        "versions",
        "wrong party",
    ),
    (sale(2, "customer_profile_key = -1"), "sales", "profiles", "See C1"),
    (sale(2, "payer_id = 'C2'"), "sales", "arrivals", "a payer that has arrived: 1. See C2"),
    (sale(4, "product_id = 'P1'"), "sales", "arrivals", "a product that has arrived"),
    (sale(3, "channel_original = 'w'"), "sales", "arrivals", "that has arrived: 1. See w"),
    ("UPDATE lateetl_entry_lists_customer SET key_0 = 'C2'", "sales", "arrivals", "a party that has arrived"),
    ("UPDATE lateetl_rows_lines SET sale_id = 1", "lines", "arrivals", "a parent that has arrived"),
    (sale(1, "_state = 'queued'"), "sales", "arrivals", "wait for nothing"),
    ("UPDATE lateetl_records_customer SET region_id = 'R1'", "customer", "arrivals", "See C3"),
    ("UPDATE dim_audit SET has_inferred_member = false", "sales", "indicators", "See 3"),
    ("UPDATE bridge_customer SET customer_key = -1 WHERE rank = 2", "sales", "indicators", "See 1"),
    ("UPDATE dim_audit SET has_inferred_member = true", "sales", "indicators", "See 1"),
    ("UPDATE dim_audit SET has_unknown_member = false", "sales", "indicators", "See 2; 3"),
    ("UPDATE dim_audit SET has_unknown_member = true", "sales", "indicators", "See 1"),
    (f"UPDATE dim_customer SET valid_to = '2024-01-20' WHERE {IS_BRONZE}", "customer", "intervals", "See C1"),
    (f"UPDATE dim_customer SET valid_to = '2024-02-20' WHERE {IS_BRONZE}", "customer", "intervals", "See C1"),
    (
        f"UPDATE dim_customer SET valid_from = '2024-01-01' WHERE {IS_BRONZE}",
        "customer",
        "intervals",
        "See C1",
    ),
    (f"UPDATE dim_customer SET valid_to = NULL WHERE {IS_GOLD}", "customer", "intervals", "See C1"),
    (f"DELETE FROM dim_customer WHERE {IS_GOLD}", "customer", "intervals", "See C1"),
    (
        "DELETE FROM lateetl_profile_spans_customer WHERE valid_from > '2024-01-01'",
        "customer",
        "intervals",
        "profiles",
    ),
    (f"UPDATE dim_customer SET is_current = true WHERE {IS_BRONZE}", "customer", "current", "See C1"),
    (f"UPDATE dim_customer SET is_current = false WHERE {IS_GOLD}", "customer", "current", "See C1"),
    ("DELETE FROM dim_product WHERE product_key = -2", "product", "special_members", "See -2"),
    (
        "UPDATE dim_product SET is_inferred = true WHERE product_key = -1",
        "product",
        "special_members",
        "See -1",
    ),
    (
        "DELETE FROM dim_customer_profile WHERE customer_profile_key = -2",
        "customer",
        "special_members",
        "profile",
    ),
    ("DELETE FROM dim_date WHERE date_key = -1", "dim_date", "special_members", "See -1"),
    ("UPDATE dim_region SET region_key = 1 WHERE region_key = 2", "region", "unique_keys", "See 1"),
    ("UPDATE dim_region SET region_key = NULL WHERE region_key = 2", "region", "unique_keys", "See NULL"),
    (doubled("dim_customer_profile", "income = 'low'"), "customer", "unique_keys", "dim_customer_profile"),
    (doubled("dim_audit", "true"), "dim_audit", "unique_keys", "; ..."),
    (doubled("dim_datafeed", "datafeed_key = 1"), "dim_datafeed", "unique_keys", "See 1"),
    (doubled("dim_date", "date_key = 20240505"), "dim_date", "unique_keys", "See 20240505"),
    ("DELETE FROM dim_region WHERE region_id = 'R2'", "region", "members", "See R2"),
    ("UPDATE dim_product SET is_inferred = true WHERE product_key > 0", "product", "members", "See P1"),
    ("UPDATE dim_customer SET is_inferred = false", "customer", "members", "See C9"),
    (
        "UPDATE bridge_customer SET weight = 0.499999999 WHERE weight = 0.5",
        "customer",
        "weights",
        "add up to 1: 1",
    ),
    ("UPDATE dim_customer SET region_key = 2 WHERE tier = 'gold'", "customer", "outriggers", "See C1"),
    ("UPDATE dim_customer SET region_key = -1 WHERE tier = 'gold'", "customer", "outriggers", "See C1"),
    (f"UPDATE dim_customer SET tier = 'bronze' WHERE {IS_GOLD}", "customer", "attributes", "See C1"),
    (f"UPDATE dim_customer SET tier = 'tin' WHERE {IS_BRONZE}", "customer", "attributes", "See C1"),
    ("UPDATE dim_customer SET region_id = NULL WHERE customer_id = 'C2'", "customer", "attributes", "See C2"),
    ("DROP VIEW queue_lines", "lines", "readable", "queue_lines"),
]


def loaded(project):
    project.model(MODEL)
    for path, content in FILES.items():
        project.deliver(path, content)
    project.run("load")
    return project


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    with open_warehouse(loaded(Project(tmp_path_factory.mktemp("sound"))).star) as warehouse:
        yield warehouse


@pytest.fixture
def damage(sound):
    sound.engine.local.begin()
    yield sound.engine.local.execute
    sound.engine.local.rollback()


def test_a_sound_warehouse_passes(sound):
    result = verify(sound)
    assert (result.findings, result.behind) == ([], {})
    assert set(result.checked) == {*sound.star.tables, "dim_audit", "dim_datafeed", "dim_date"}


@pytest.mark.parametrize(("statement", "table", "rule", "words"), DAMAGE)
def test_damage_is_found(sound, damage, statement, table, rule, words):
    damage(statement)
    tables = [table] if table in sound.star.tables else None
    result = verify(sound, tables, rules=[rule] if rule != "readable" else None)
    assert not result.ok
    found = [str(each) for each in result.findings if (each.table, each.rule) == (table, rule)]
    assert any(words in each for each in found), result.findings


def test_every_rule_is_seen_to_fail():
    """tests/behaviour damages a hierarchy and a chain of aliases."""
    assert {rule for _, _, rule, _ in DAMAGE} == set(RULES) - {"aliases", "ancestors"}


def test_a_table_that_is_behind_is_no_failure_but_is_still_checked(project):
    loaded(project).deliver(
        "customers/2.csv",
        """
        customer_id,changed_at,tier,income,region_id
        C1,2024-01-05,silver,middle,R1
        C7,2024-01-01,gold,low,R1
        C8,2024-01-01,gold,low,R1
        C9,2024-01-01,gold,low,R1
        """,
    )
    project.deliver("regions/2.csv", "region_id\nR9\n")
    project.run("load customer")
    project.run("load region")
    output = project.run("verify")
    assert "sales is behind customer" in output
    assert "customer is behind region" in output

    with open_warehouse(project.star) as warehouse:
        warehouse.engine.local.execute(sale(2, "payer_id = 'C2'"))
    assert "a payer that has arrived" in project.run("verify", exit_code=1)


def test_a_changed_model_is_not_held_against_the_tables(sound):
    model = sound.star.model.model_copy(update={"timezone": "Asia/Tokyo", "facts": {}, "codesets": {}})
    result = verify(replace(sound, star=type(sound.star).of(model, sound.star.folder)))
    assert result.ok
    assert result.model_changed
    assert "sales" in result.checked
