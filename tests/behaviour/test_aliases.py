"""Facts that name a key which stands for another member."""

import pytest

from lateetl_assets.errors import ModelError
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.sql import sql

pytestmark = pytest.mark.system

ALIASES = "aliases: {source: merges, from: old, to: new}"
MODEL = f"""
dimensions:
  customer:
    source: customers
    key: [id]
    columns: {{id: text, name: text}}
    {ALIASES}
facts:
  sales:
    source: sales
    grain: [sale]
    event_at: day
    columns: {{sale: integer, day: date}}
    references:
      customer: {{key: [id], when_missing: queue}}
"""


@pytest.fixture
def shop(project):
    project.model(MODEL)
    project.deliver("customers/1.csv", "id,name\nA,Ann\nB,Annie\nC,Cy\n")
    project.deliver("sales/1.csv", "sale,day,id\n1,2024-01-01,A\n2,2024-01-01,B\n3,2024-01-01,X\n")
    project.run("load")
    return project


def merge(project, number, *pairs):
    project.deliver(f"merges/{number}.csv", "\n".join(["old,new", *pairs, ""]))
    return project.run("load")


def buyers(project):
    project.run("verify")
    return dict(project.rows("SELECT sale, id FROM fact_sales JOIN dim_customer USING (customer_key)"))


def test_facts_move_with_late_and_retracted_aliases(shop):
    merge(shop, 1, "X,A", "A,B")
    assert buyers(shop) == {1: "B", 2: "B", 3: "B"}
    assert "Facts that name A, X come to it" in shop.run("explain customer B")
    merge(shop, 2, "B,Y")
    assert shop.rows("SELECT missing_key, queued_rows FROM waiting_sales") == [("Y", 3)]
    causes = "SELECT change_sign, change_cause FROM changes_sales WHERE sale = 3 ORDER BY change_key"
    assert shop.rows(causes) == [(1, "aliased"), (-1, "aliased")]
    shop.run("retract merges/1.csv merges/2.csv")
    assert buyers(shop) == {1: "A", 2: "B"}
    assert shop.rows("SELECT id FROM queue_sales") == [("X",)]


def test_the_alias_that_closes_a_circle_is_rejected_until_the_circle_is_broken(shop):
    merge(shop, 1, "A,B")
    merge(shop, 2, "B,C", "B,A")
    merge(shop, 3, "A,B")
    assert buyers(shop) == {1: "C", 2: "C"}
    assert shop.rows("SELECT path, line, reason FROM rejects_aliases_customer") == [
        ("merges/2.csv", 3, "the alias from 'B' to 'A' would close a circle")
    ]
    assert "Rejected rows: 1 of 4" in " ".join(shop.run("check").split())
    merge(shop, 4, "A,")
    assert buyers(shop) == {1: "A", 2: "A"}
    assert shop.rows("FROM rejects_aliases_customer") == []


def test_aliases_leave_the_model_and_come_back(shop):
    merge(shop, 1, "A,B")
    shop.model(MODEL.replace(ALIASES, ""))
    shop.run("migrate --drop aliases_customer")
    assert buyers(shop) == {1: "A", 2: "B"}
    shop.model(MODEL)
    shop.run("load")
    assert buyers(shop) == {1: "B", 2: "B"}
    (shop.folder / "landing/merges/1.csv").unlink()
    shop.run("migrate --drop aliases_customer")
    assert buyers(shop) == {1: "A", 2: "B"}


def test_forgetting_takes_every_key_of_a_member_and_a_later_alias_is_told(shop, caplog):
    merge(shop, 1, "A,B", "X,B")
    assert "forgotten too: B; X" in " ".join(shop.run("forget customer A").split())
    assert buyers(shop) == {1: "B", 2: "B", 3: "B"}
    assert "lateetl forget customer C" in " ".join((merge(shop, 2, "C,A") + caplog.text).split())
    assert shop.rows("SELECT name FROM dim_customer WHERE id > '' AND name IS NOT NULL") == [("Cy",)]


def test_what_a_fact_carries_for_a_forgotten_member_is_blanked_under_any_key(shop):
    shop.model(MODEL.replace("when_missing: queue", "when_missing: infer, carry: {name: buyer}"))
    shop.run("forget customer X")
    shop.deliver("sales/2.csv", "sale,day,id,buyer\n4,2024-01-01,Z,Xavier\n")
    merge(shop, 1, "Z,X")
    assert buyers(shop)[4] == "X"
    assert b"Xavier" not in (shop.folder / "warehouse.duckdb").read_bytes()


def test_the_dimensions_own_source_can_give_aliases_of_several_columns(project):
    model = MODEL.replace("[id]", "[id, shop]").replace("id: text", "id: text, shop: integer")
    project.model(model.replace(ALIASES, "aliases: {source: customers, from: [id, shop], to: [now, at]}"))
    project.deliver("customers/1.csv", "id,shop,name,now,at\nA,1,Ann,B,2\nA,2,Al,,\nB,2,Annie,,\n")
    project.deliver("sales/1.csv", "sale,day,id,shop\n1,2024-01-01,A,1\n2,2024-01-01,A,2\n")
    project.run("load")
    project.run("forget customer B 2")
    assert buyers(project) == {1: "B", 2: "A"}
    assert project.rows("SELECT name FROM dim_customer WHERE shop > 0 AND name IS NOT NULL") == [("Al",)]


def test_verify_finds_a_chain_that_ends_too_soon(shop):
    merge(shop, 1, "A,B", "B,C")
    with open_warehouse(shop.star) as warehouse:
        warehouse.engine.run(sql("UPDATE aliases_customer SET final_id = to_id"))
    said = " ".join(shop.run("verify", 1).split())
    assert "aliases end elsewhere than they do: 1" in said
    assert "do not follow the aliases of their customer: 1. See A" in said


@pytest.mark.parametrize(("to", "message"), [("[new, shop]", "has 2 columns"), ("old", "the same columns")])
def test_from_and_to_are_two_keys_of_the_dimension(project, to, message):
    project.model(MODEL.replace("to: new", f"to: {to}"))
    with pytest.raises(ModelError, match=message):
        assert project.star
