"""The manual's incremental dbt model, run by dbt, equals its full refresh through every kind of change."""

import re
import sys
from importlib.metadata import version

import pytest

from tests.adoption.test_installed import CLEAN, UV, run
from tests.scenarios import ROOT

pytestmark = pytest.mark.system

MODEL = """
sources:
  sales: {when_gone: remove}
dimensions:
  customer:
    source: customers
    key: [id]
    effective_at: since
    columns: {id: text, since: date, name: text, tier: {type: text, scd: 2}}
  store: {source: stores, key: [id], columns: {id: text, town: text}}
facts:
  sales:
    source: sales
    grain: [id]
    event_at: day
    deleted: void
    columns:
      id: integer
      day: date
      void: boolean
      basket: integer
      price: integer
      amount: {type: integer, derive: price * 1}
      fee: {type: "decimal(8,2)", allocate: {by: price, over: [basket]}}
    references:
      customer: {key: [customer_id], when_missing: queue}
      store: {key: [store_id], when_missing: infer}
"""
CUSTOMERS, SALES = "id,since,name,tier\n", "id,day,void,basket,price,fee,customer_id,store_id\n"
KEPT = """\
1,2024-03-01,,1,1,,C1,S1
2,2024-03-01,,2,2,,C2,S1
3,2024-01-02,,3,4,6,C1,S1
4,2024-01-02,,4,8,,C1,S2
"""
SUMMARY = "SELECT date_key, customer_key, sales, amount, change_key FROM daily_sales ORDER BY ALL"
PLAIN = "SELECT date_key, customer_key, count(*), sum(amount) FROM fact_sales GROUP BY ALL ORDER BY ALL"


@pytest.fixture
def dbt(tmp_path_factory, project, monkeypatch):
    monkeypatch.setitem(CLEAN, "DO_NOT_TRACK", "1")
    programs, pins = tmp_path_factory.mktemp("dbt") / "bin", ROOT / "benchmarks/dbt_peer/requirements.txt"
    run(UV, "venv", "--python", sys.executable, programs.parent)
    run(UV, "pip", "install", "--python", programs / "python", "-r", pins, f"duckdb=={version('duckdb')}")
    manual = (ROOT / "docs/changes.md").read_text(encoding="utf-8")
    project.write(*re.search(r"`(models/.*?)`:\n+```sql\n(.*?)```", manual, re.S).groups())
    project.write("dbt_project.yml", "{name: marts, profile: marts}")
    project.write("profiles.yml", "marts: {target: t, outputs: {t: {type: duckdb, path: warehouse.duckdb}}}")

    def build(*options):
        run(programs / "dbt", "run", *options, cwd=project.folder)
        summary = project.rows(SUMMARY)
        assert [row[:4] for row in summary if row[2] or row[3]] == project.rows(PLAIN)
        return summary

    return build


def test_the_incremental_model_equals_its_full_refresh(project, dbt):
    project.model(MODEL)
    project.deliver("customers/1.csv", CUSTOMERS + "C1,2024-01-01,Ada,bronze\n")
    going = "5,2024-01-03,,3,16,6,C1,S1\n6,2024-01-04,,6,32,,C1,S1\n7,2024-01-05,,7,64,,C1,S1\n"
    project.deliver("sales/1.csv", SALES + KEPT + going)
    project.run("load")
    dbt()

    project.deliver("customers/2.csv", CUSTOMERS + "C1,2024-02-01,Ada L,silver\nC2,2024-01-01,Bo,gold\n")
    project.deliver("stores/1.csv", "id,town\nS2,York\n")
    project.deliver(
        "sales/1.csv", SALES + KEPT + "5,2024-01-06,,3,17,6,C1,S1\n6,2024-01-04,true,6,32,,C1,S1\n"
    )
    project.deliver("sales/2.csv", SALES + "8,2024-03-01,,8,128,,C2,S1\n")
    project.run("load")
    dbt()

    project.run("retract sales/2.csv")
    project.run("forget customer C1")
    project.model(MODEL.replace("price * 1", "price * 10"))
    project.run("load")
    assert dbt() == dbt("--full-refresh")
    assert {cause for (cause,) in project.rows("SELECT change_cause FROM changes_sales")} == {
        *("new", "released", "corrected", "deleted", "removed", "re-keyed", "re-allocated", "filled in"),
        *("retracted", "forgotten", "model changed"),
    }
