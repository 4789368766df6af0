"""A dimension that refers to itself."""

import pytest

from lateetl_assets.errors import ModelError
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.sql import sql

PLAIN = """
dimensions:
  employee:
    source: staff
    key: [id]
    columns: {id: integer, manager_id: integer}
"""
MODEL = PLAIN + "    references: {manager: {dimension: employee, key: [manager_id], when_missing: queue}}\n"
BRIDGE = "bridge_employee_manager"


def hire(project, managers, number=1):
    project.deliver(
        f"staff/{number}.csv", "id,manager_id\n" + "".join(f"{a},{b}\n" for a, b in managers.items())
    )
    return project.run("load")


def ancestors(project, id):
    query = f"""
        SELECT above.id FROM {BRIDGE} AS path
        JOIN dim_employee AS own ON own.employee_key = path.employee_key
        JOIN dim_employee AS above ON above.employee_key = path.ancestor_key
        WHERE own.id = {id} ORDER BY depth
    """
    return [each for (each,) in project.rows(query)]


def test_moving_a_manager_writes_only_the_rows_of_those_under_them(project, monkeypatch):
    """In this tree of 31, the manager of each is half their number."""
    project.model(MODEL)
    hire(project, {id: id // 2 or "" for id in range(1, 32)})
    written = {}

    def counted(name, write):
        def count(engine, table, *rest):
            written[name, table] = rows = write(engine, table, *rest)
            return rows

        monkeypatch.setattr(Engine, name, count)

    counted("insert", Engine.insert)
    counted("delete", Engine.delete)
    hire(project, {4: 3}, 2)
    # The seven from 4 down have 3 above them in the place of 2, and 1 as before.
    assert (written["delete", BRIDGE], written["insert", BRIDGE]) == (7, 7)
    assert ancestors(project, 19) == [19, 9, 4, 3, 1]
    assert project.rows("SELECT id FROM dim_manager WHERE manager_manager_key = -2 AND manager_key > 0") == [
        (1,)
    ]


def test_a_circle_loads_and_is_reported_until_it_is_retracted(project):
    project.model(MODEL)
    hire(project, {1: 2, 2: 3, 4: 1})
    assert len(project.rows("FROM queue_employee")) == 3
    hire(project, {3: 1, 5: 5}, 2)
    assert (ancestors(project, 4), ancestors(project, 5)) == ([4, 1, 2, 3], [5])
    assert "members in a circle: 3" in project.run("status")
    project.run("report --output report.html")
    assert "in a circle: 1, 2, 3" in (project.folder / "report.html").read_text()
    project.run("verify")
    project.run("retract staff/2.csv")
    assert "circle" not in project.run("status")
    assert len(project.rows("FROM queue_employee")) == 3
    assert project.rows(f"FROM {BRIDGE} ORDER BY 1") == [(-2, -2, 0), (-1, -1, 0)]


def test_a_loaded_dimension_gains_a_hierarchy_and_verify_minds_it(project):
    project.model(PLAIN)
    hire(project, {1: "", 2: 1, 3: 2})
    project.model(MODEL)
    project.run("load")
    assert ancestors(project, 3) == [3, 2, 1]
    with open_warehouse(project.star) as warehouse:
        warehouse.engine.run(sql("DELETE FROM $bridge WHERE depth = 2", bridge=BRIDGE))
    assert f"{BRIDGE} lacks, or should not have: 1. See 3" in " ".join(project.run("verify", 1).split())


def test_adopted_keys_reach_the_reference_and_the_bridge(project):
    project.model(MODEL)
    rows = "".join(
        f"{key},{id},{manager},2020-01-01,\n" for key, id, manager in [(2, 1, ""), (1, 2, 1), (70, 3, 2)]
    )
    project.write("old.csv", "employee_key,id,manager_id,valid_from,valid_to\n" + rows)
    project.run("adopt employee old.csv")
    assert project.rows("SELECT manager_key FROM dim_employee WHERE id > 0 ORDER BY id") == [
        (-2,),
        (2,),
        (1,),
    ]
    assert ancestors(project, 3) == [3, 2, 1]
    project.run("verify")


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [("manager: {", "employee: {", "for its role"), ("[manager_id]", "[id]", "the member's own key")],
)
def test_a_reference_to_itself_needs_a_role_and_a_key_of_its_own(project, right, wrong, message):
    project.model(MODEL.replace(right, wrong))
    with pytest.raises(ModelError, match=message):
        assert project.star
