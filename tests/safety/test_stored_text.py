"""A warehouse that was loaded before text was normalised."""

from itertools import cycle

import pytest

from lateetl_assets.intake.values import cells
from lateetl_assets.warehouse.migrations.format_2_text import normalise_text
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.sql import node
from tests.safety.shop import FIRST_DAY, MODEL, SECOND_DAY, contents, deliver, load

WORDS = {"C1", "C2", "C3", "S", "w", "Ann", "gold", "young", "Quintessa", "Cleo", "Pen"}


def load_with_marks(project, marks):
    """The shop's first day, stored as it came, with these marks in turn after its keys and other words."""
    marks = cycle(marks)
    files = {
        path: "".join(
            ",".join(cell + next(marks) if cell in WORDS else cell for cell in line.split(",")) + "\n"
            for line in content.splitlines()
        )
        for path, content in FIRST_DAY.items()
    }
    project.model(MODEL.replace("snapshot: true", "snapshot: true\n    max_deleted: 1"))
    deliver(project, files)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cells, "normalised", node)
        assert load(project, 0).ok


def migrate(project):
    with open_warehouse(project.star) as warehouse, warehouse.transaction():
        normalise_text(warehouse.engine, warehouse.state)


@pytest.mark.parametrize("marks", [["", "\u200e"], ["\xad", "", "\u200e", "", "\u2060"]])
def test_it_ends_as_if_the_marks_had_never_been(project, loaded_shop, marks):
    load_with_marks(project, marks)
    assert project.rows("SELECT 1 FROM dim_customer WHERE customer_id NOT IN ('C1', 'C2', 'C3')")
    migrate(project)
    project.run("verify")
    # Versions that the merge left over must outlast a load that does not reach the facts.
    assert load(project, 0, tables=["region", "customer"]).ok
    deliver(project, SECOND_DAY)
    assert load(project).ok
    assert contents(project) == contents(loaded_shop)


def test_members_keep_their_surrogate_keys(project):
    load_with_marks(project, ["\u200e"])
    versions = "SELECT customer_key, replace(customer_id, '\u200e', '') FROM dim_customer ORDER BY 1"
    before = project.rows(versions)
    migrate(project)
    assert load(project, 0).ok
    assert project.rows("SELECT customer_key, customer_id FROM dim_customer ORDER BY 1") == before


def test_clean_text_calls_for_no_rebuild(shop):
    migrate(shop)
    with open_warehouse(shop.star, read_only=True) as warehouse:
        assert not any(warehouse.state.of(name).needs_rebuild for name in shop.star.tables)


def test_members_that_become_one_keep_their_facts_and_answer_to_either_spelling(project):
    """Two members and a placeholder that are one, with a fact each."""
    project.model("""
        dimensions:
          shop: {source: shops, key: [code], ignore_case: true, columns: {code: text, town: text}}
        facts:
          sales:
            source: sales
            grain: [id]
            event_at: day
            columns: {id: integer, day: date}
            references: {shop: {key: [code], when_missing: infer}}
    """)
    codes = ["caf\xe9", "Cafe\u0301", "caf\u200b\xe9"]
    project.deliver("shops/1.csv", f"code,town\n{codes[0]},Leeds\n{codes[1]},York\n")
    project.deliver(
        "sales/1.csv", "id,day,code\n" + "".join(f"{n},2024-03-01,{c}\n" for n, c in enumerate(codes))
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cells, "normalised", node)
        project.run("load")
    members = "SELECT code, town FROM dim_shop WHERE shop_key > 0"
    assert len(project.rows(members)) == 3
    migrate(project)
    project.run("load")
    assert project.rows(members) == [("Caf\xe9", "York")]
    assert project.rows("SELECT town FROM fact_sales JOIN dim_shop USING (shop_key)") == [("York",)] * 3
    assert "York" in project.run("explain shop cafe\u0301")
    project.run("forget shop cafe\u0301")
    assert project.rows("SELECT town FROM dim_shop WHERE shop_key > 0") == [(None,)]
