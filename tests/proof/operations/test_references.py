"""References end where a fresh load would, whatever is loaded, retracted or redeclared.

LATEETL_PROOF_MODELS=20 LATEETL_PROOF_SEED=7 pytest tests/proof/operations/test_references.py
"""

import re
from collections import Counter
from random import Random

import pytest
import yaml

from tests.project import Project
from tests.proof.deliveries import as_csv, numbered
from tests.proof.test_any_order import MODELS, SEED
from tests.safety.shop import contents
from tests.trail import Trail

HISTORIES = 25
DAYS = [f"2024-01-0{day}" for day in range(1, 7)]
SITES, PEOPLE = ["#s", "#t"], ["#a", "#b", "#c", "#d"]
POOLS = {
    "sites": {"id": SITES, "since": DAYS, "city": [*"xyz"]},
    "people": {
        "id": PEOPLE,
        "since": DAYS,
        "grade": [*"xy"],
        "site_id": [*SITES, None],
        "boss_id": [*PEOPLE, None],
    },
    "merges": {"id": PEOPLE, "into": [*PEOPLE, None]},
    "sales": {"id": [f"#{number}" for number in range(9)], "day": DAYS, "person_id": PEOPLE},
}


def draw_model(random, policies):
    """The policies stay, because a row that has loaded is not taken out by a stricter one."""

    def dimension(source, *attributes):
        columns = {name: {"type": "text", "scd": random.choice([1, 2, 2])} for name in attributes}
        columns |= {"id": "text", "since": "date"}
        return {"source": source, "key": ["id"], "effective_at": "since", "columns": columns}

    def reference(role, **more):
        return {role: {"key": [f"{role}_id"], "when_missing": policies[role], **more}}

    person = dimension("people", "grade", "site_id", "boss_id")
    person["references"] = reference(
        "site", when_empty="unknown", as_of=random.choice([None, None, "current"])
    )
    person["references"] |= reference("boss", dimension="person")
    person["aliases"] = {"source": "merges", "from": "id", "to": "into"}
    sales = {"source": "sales", "grain": ["id"], "event_at": "day", "columns": {"id": "text", "day": "date"}}
    return {
        "dimensions": {"site": dimension("sites", "city"), "person": person},
        "facts": {"sales": sales | {"references": reference("person")}},
    }


def draw_file(random, source):
    pools = POOLS[source]
    rows = [
        numbered({name: random.choice(pool) for name, pool in pools.items()}, history)
        for history in range(HISTORIES)
        for _ in range(random.randint(0, len(pools["id"])))
    ]
    return as_csv(pools, rows)


def said(project):
    """An inferred member outlasts the active rows that called for it, and superseded ones keep its key."""
    tables = {name: rows for name, rows in contents(project).items() if not re.search("totals|history", name)}
    return Counter(f"{name}: {row}" for name in tables for row in tables[name] if not row.get("is_inferred"))


@pytest.mark.parametrize("seed", range(SEED, SEED + (MODELS or 1)))
def test_references_end_where_a_fresh_load_would(seed, project, tmp_path_factory):
    random, in_force = Random(seed), {}
    policies = {role: random.choice(["infer", "unknown", "queue"]) for role in ("site", "person", "boss")}
    project.model(model := yaml.safe_dump(draw_model(random, policies)))

    trail = Trail(project)

    def assert_as_if_fresh():
        trail.follow()
        fresh = Project(tmp_path_factory.mktemp("fresh"))
        fresh.model(model)
        for path, content in in_force.items():
            fresh.deliver(path, content)
        fresh.run("load")
        found, wanted = said(project), said(fresh)
        assert found == wanted, "\n".join(
            [*sorted(found - wanted)[:3], "is not", *sorted(wanted - found)[:3]]
        )

    for number in range(2):
        for source in POOLS:
            path = f"{source}/{number}.csv"
            in_force[path] = draw_file(random, source)
            project.deliver(path, in_force[path])
        project.run("load")
    wrong = [f"{source}/{random.randrange(2)}.csv" for source in POOLS if source != "sales"]
    for path in random.sample(wrong, len(wrong)):
        project.run(f"retract {path}")
        del in_force[path]
    assert_as_if_fresh()
    project.model(model := yaml.safe_dump(draw_model(random, policies)))
    project.run("load")
    assert_as_if_fresh()
    trail.look_back()
