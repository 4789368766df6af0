"""Whatever is wrong, and nothing else, shows in `status`, `check`, Dagster and the top of the report."""

import json
import re
from datetime import datetime, timedelta
from decimal import Decimal

import dagster as dg
import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

from lateetl_assets.orchestration.rehearsal import Rehearsal
from tests.project import Project
from tests.quality.page import Page

MODEL = """
dimensions:
  region: {source: regions, key: region_id, columns: {region_id: text}}
  store:
    source: stores
    key: store_id
    columns: {store_id: text, region_id: text}
    references: {region: {key: region_id, when_missing: queue}}
    checks: {queue: {max_rate: 0}}
  customer: {source: customers, key: customer_id, columns: {customer_id: text}}
facts:
  sales:
    source: sales
    grain: id
    event_at: sold
    columns: {id: integer, sold: date, amount: "decimal(14,2)"}
    references:
      store: {key: store_id, when_missing: queue}
      customer: {key: customer_id, when_missing: infer}
      payer: {dimension: customer, key: payer_id, when_missing: unknown}
      origin: {dimension: region, key: origin_id, when_missing: discard}
    checks:
      queue: {max_rate: 0}
      discards: {max_rate: 0}
      unknown_members: {max_rate: 0}
      inferred_members: {max_rate: 0}
  refunds:
    source: refunds
    grain: id
    event_at: paid
    profile: example.csv
    columns: {id: integer, paid: date, amount: {type: integer, bounds: profile}}
    references: {store: {key: store_id, when_missing: queue}}
    checks: {queue: {max_rate: 100%, max_age: 2d}}
  visits: {source: visits, grain: id, event_at: seen, freshness: 2d, columns: {id: integer, seen: date}}
"""
EARLIER, NOW = datetime(2024, 3, 1), datetime(2024, 3, 4)
SOUND = {"store_id": "S1", "customer_id": "C1", "payer_id": "C1", "origin_id": "North"}
SPOILED = {
    "queued": {"store_id": "S9"},
    "inferred": {"customer_id": "C9"},
    "unknown": {"payer_id": "C8"},
    "discarded": {"origin_id": "West"},
    "rejected": {"sold": "soon"},
}
# Of each kind of damage: its table, the check that fails, and the report's label.
SIGNS = {
    "queued": ("sales", "queue", "Queued"),
    "inferred": ("sales", "inferred_customer", "Inferred"),
    "unknown": ("sales", "unknown_payer", "Unknown"),
    "discarded": ("sales", "discards", "Discarded"),
    "rejected": ("sales", "rejects", "Rejected"),
    "queued record": ("store", "queue", "Queued"),
    "refused": ("sales", "refused_files", "Refused"),
    "failed": ("refunds", "last_load", "Failed"),
    "overdue": ("refunds", "queue", "Overdue"),
    "stale": ("visits", "freshness", "Stale"),
}
BY_FLAG = "fact_sales JOIN dim_audit USING (audit_key) WHERE has_{}_member"
IN_SQL = {"queued": "queue_sales", "discarded": "discards_sales"} | {
    kind: BY_FLAG.format(kind) for kind in ("inferred", "unknown")
}

amounts = st.lists(st.decimals(Decimal("0.01"), 10**11, places=2), min_size=1, max_size=4)
damages = st.dictionaries(st.sampled_from([*SIGNS]), amounts, max_size=5)


def damage(project, damages):
    project.model(MODEL)
    project.write("example.csv", "amount\n1\n100")
    project.deliver("regions/1.csv", "region_id\nNorth")
    project.deliver("stores/1.csv", "store_id,region_id\nS1,North")
    project.deliver("customers/1.csv", "customer_id\nC1")
    project.deliver(
        "refunds/1.csv", f"id,paid,amount,store_id\n1,2024-03-01,5,S{7 if 'overdue' in damages else 1}"
    )
    project.deliver("visits/1.csv", "id,seen\n1,2024-03-01")
    project.run(f"load --now {EARLIER:%F}")

    spoiled = [(amount, SPOILED[kind]) for kind in SPOILED for amount in damages.get(kind, ())]
    rows = [
        {"id": number, "sold": "2024-03-01", "amount": f"{amount:f}", **SOUND, **changes}
        for number, (amount, changes) in enumerate([(Decimal(1), {})] * 20 + spoiled)
    ]
    project.deliver(
        "sales/1.csv",
        "\n".join(",".join(map(str, line)) for line in (rows[0], *(row.values() for row in rows))),
    )
    if "queued record" in damages:
        project.deliver("stores/2.csv", "store_id,region_id\nS2,South")
    if "refused" in damages:
        project.deliver("sales/2.csv", "id,colour\n99,red")
    if "failed" in damages:
        (project.folder / "example.csv").unlink()
        project.deliver("refunds/2.csv", "id,paid,amount,store_id\n2,2024-03-01,5,S1")
    if "stale" not in damages:
        project.deliver("visits/2.csv", "id,seen\n2,2024-03-04")
    project.run(f"load --now {NOW:%F}", exit_code=is_broken(damages))


def is_broken(damages):
    return int("refused" in damages or "failed" in damages)


def in_status(project):
    """It counts inferred members, but not the rows on them or on the Unknown one, which are active."""
    found = json.loads(project.run(f"status --json --now {NOW:%F}"))
    sales, refunds, visits = (found["facts"][name] for name in ("sales", "refunds", "visits"))
    signs = {kind: sales[kind] for kind in ("queued", "discarded", "rejected", "refused")} | {
        "inferred": found["dimensions"]["customer"]["inferred"],
        "queued record": found["dimensions"]["store"]["queued"],
        "failed": refunds["failure"],
        "overdue": refunds["overdue"],
        "stale": visits["overdue"],
    }
    printed = project.run(f"status --now {NOW:%F}")
    words = {kind: kind for kind in ("refused", "failed", "overdue", "stale")}
    words |= {"discarded": "Discarded", "rejected": "Rejected", "queued": "S9", "queued record": "South"}
    assert {kind for kind, word in words.items() if word in printed} == {
        kind for kind in words if signs[kind]
    }
    return {kind for kind, sign in signs.items() if sign}


def in_check(project, damages):
    found = json.loads(project.run(f"check --json --now {NOW:%F}", exit_code=is_broken(damages)))
    return {(each["table"], each["name"]) for each in found["checks"] if not each["passed"]}


def in_dagster(project):
    with dg.DagsterInstance.ephemeral() as instance:
        run = Rehearsal(project.star, instance, NOW + timedelta(minutes=1)).execute(dg.RunRequest())
    failed = (each for each in run.get_asset_check_evaluations() if not each.passed)
    return {(each.asset_key.path[-1].partition("_")[2], each.check_name) for each in failed}


def assert_it_shows_everywhere(project, damages):
    damage(project, damages)
    assert in_status(project) == damages.keys() - {"unknown"}
    failing = {SIGNS[kind][:2] for kind in damages}
    assert in_check(project, damages) == failing

    page, tables = Page(project, f"{NOW:%F}"), project.star.tables
    pressing = {name for name in tables if page.badge(name) in ("Act", "Broken")}
    assert pressing == {table for table, _ in failing}
    labels = {(table, label) for table, _, label in map(SIGNS.get, damages)}
    labels |= {("store", "Late") for _ in damages.keys() & {"queued", "overdue"}}
    labels |= {
        ("customer", "Inferred" if "inferred" in damages else "Late")
        for _ in damages.keys() & {"inferred", "unknown"}
    }
    labels |= {("region", "Late") for _ in damages.keys() & {"discarded", "queued record"}}
    assert {(name, label) for name in tables for label in page.notices(name)} == labels
    assert page.headline.startswith(f"{len(pressing)} of 6" if damages else "Nothing needs action")
    for kind in damages.keys() & IN_SQL:
        [(rows, total)] = project.rows(f"SELECT count(*), sum(amount) FROM {IN_SQL[kind]}")
        assert (rows, total) == (len(damages[kind]), sum(damages[kind]))
        assert re.match(rf"{rows} rows? .*\(amount {total:,}\)", page.notices("sales")[kind.capitalize()])
        assert [str(rows), f"{total:,}"] in [
            row[1:] for row in page.rows("fact_sales", "held") if kind in row[0]
        ]
    if "rejected" in damages:
        [(rows,)] = project.rows("SELECT count(*) FROM rejects_sales")
        assert page.notices("sales")["Rejected"].startswith(f"{rows} row")
    assert in_dagster(project) == failing


@pytest.mark.parametrize("kinds", [(), SIGNS], ids=["none", "all"])
def test_no_damage_and_all_of_it(project, kinds):
    assert_it_shows_everywhere(project, {kind: [Decimal("123456789.25"), Decimal("0.10")] for kind in kinds})


def each_alone(test):
    for kind in SIGNS:
        test = example(damages={kind: [Decimal("950000.00")]})(test)
    return test


@pytest.mark.system
@settings(
    max_examples=10,
    # Shrinking takes minutes, and each kind is tried alone first.
    phases=[Phase.explicit, Phase.generate],
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@each_alone
@given(damages=damages)
def test_any_damage_shows_everywhere(tmp_path_factory, damages):
    assert_it_shows_everywhere(Project(tmp_path_factory.mktemp("damaged")), damages)
