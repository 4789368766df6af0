"""Partial rows give the same tables in any order of arrival, and after any operation.

One model has a dimension and a fact with one source each, and another pair with several. It carries many
histories through the same loads, retractions, replays and changes of model.

    LATEETL_PROOF_MODELS=20 pytest tests/proof/test_partial.py    # a long run
"""

import json
import os
from collections import Counter
from datetime import date, datetime, time
from random import Random

import pytest
import yaml

from tests.proof.models import DAYS, seldom, typed
from tests.proof.reference import partial
from tests.proof.reference.fact import STATES
from tests.proof.reference.history import DAWN
from tests.proof.reference.inbox import BAD, Row
from tests.safety.shop import contents

MODELS = int(os.environ.get("LATEETL_PROOF_MODELS", "1"))
SEED = int(os.environ.get("LATEETL_PROOF_SEED", "0"))
HISTORIES = 60
STEPS = ["deliver", "deliver", "retract", "deliver", "change the model", "retract"]

TEXTS = ["x", "y", None]
POOLS = {
    **{f"type{scd}": TEXTS for scd in (0, 1, 2, 3, 6)},
    "since": DAYS[:4],
    "version": [1, 2, 3],
    "is_deleted": seldom([False], None, True, True, True),
    "size": seldom([1, 2], None, BAD),
    "at": seldom(DAYS, None),
    "shipped": [*DAYS, None],
    "amount": seldom([5, 8], None, BAD),
    "paid": [2, 5, None],
    "customer_id": ["#a", "#b"],
}
OF_MEMBERS = ["type0", "type1", "type2", "type3", "type6", "size", "is_deleted"]
# The columns that each source may give. They overlap, so that the order of sources matters.
SOURCES = {
    "crm": ["type0", "type1", "type3", "size", "is_deleted"],
    "billing": ["type0", "type2", "type6", "size"],
    "stores": OF_MEMBERS,
    "orders": ["at", "amount", "customer_id", "is_deleted"],
    "shipments": ["shipped", "amount"],
    "payments": ["paid", "customer_id"],
    "sales": ["at", "amount", "customer_id", "is_deleted", "shipped", "paid"],
}


def draw_model(random):
    common = {"id": typed("text"), "version": typed("integer"), "is_deleted": typed("boolean")}
    keys = {"partial": True, "version_at": "version", "deleted": "is_deleted"}

    def dimension(**more):
        columns = {f"type{scd}": typed("text", scd=scd) for scd in (0, 1, 2, 3, 6)}
        columns |= {
            "size": typed("integer", default=7),
            "both": typed("text", scd=2, derive="type1 || type2"),
        }
        return {"key": ["id"], "columns": common | columns, **keys, **more}

    def fact(policy, **more):
        columns = {"at": typed("date"), "shipped": typed("date"), "amount": typed("integer")}
        columns |= {"paid": typed("integer", default=0), "lag": typed("integer", derive="shipped - at")}
        columns["customer_id"] = typed("text")
        reference = {"customer": {"key": ["customer_id"], "when_missing": policy}}
        dates = {"event_at": "at", "dates": {"shipped": "shipped"}}
        return {
            "grain": ["id"],
            "columns": common | columns,
            "references": reference,
            **dates,
            **keys,
            **more,
        }

    customer = dimension(sources={"crm": {}, "billing": {}}, effective_at="since")
    customer["columns"]["since"] = typed("date")
    milestones = {"orders": {}, "shipments": {}, "payments": {"without": ["version"]}}
    one, other = random.sample(["queue", "infer"], 2)
    return {
        "dimensions": {"customer": customer, "store": dimension(source="stores")},
        "facts": {"orders": fact(one, sources=milestones), "sales": fact(other, source="sales")},
    }


def draw_file(random, source):
    rows = []
    for history in range(HISTORIES):
        for _ in range(random.choice([0, 1, 1, 2])):
            names = [name for name in SOURCES[source] if random.random() < 0.5]
            names += ["version"] * (source != "payments") + ["since"] * (source in ("crm", "billing"))
            row = {name: random.choice(POOLS[name]) for name in names} | {
                "id": random.choice(["#a", "#a", "#b"])
            }
            rows.append(
                {k: v.replace("#", f"h{history}-") if isinstance(v, str) else v for k, v in row.items()}
            )
    return rows


class Trial:
    def __init__(self, project, random):
        self.project, self.random, self.model = project, random, draw_model(random)
        self.files, self.sent = {}, 0
        self.project.model(yaml.safe_dump(self.model, sort_keys=False))

    def deliver(self):
        for source in self.random.sample([*SOURCES], 5):
            self.sent += 1
            path = f"{source}/{self.random.choice(DAYS[:4]):%Y-%m-%d}_{self.sent}.jsonl"
            drawn = draw_file(self.random, source)
            self.project.deliver(
                path, "".join(json.dumps(row, default=lambda day: f"{day:%F}") + "\n" for row in drawn)
            )
            self.files[path] = [Row(row, source, path, (self.sent, n), DAWN) for n, row in enumerate(drawn)]
        self.project.run("load")

    def retract(self):
        paths = self.random.sample([*self.files], 3)
        self.project.run(f"retract {' '.join(paths)}")
        self.files = {path: rows for path, rows in self.files.items() if path not in paths}

    def change_the_model(self):
        """Rejects are read again too. Half the files are gone, so stored rows must stand in for them."""
        for file in sorted(self.project.folder.glob("landing/*/*"))[::2]:
            file.unlink()
        for table in (self.model["dimensions"]["customer"], self.model["facts"]["orders"]):
            table["sources"] = dict(reversed(table["sources"].items()))
        for fact in self.model["facts"].values():
            fact["columns"]["due"] = typed("integer", derive="coalesce(amount, 0) - paid")
        self.project.model(yaml.safe_dump(self.model, sort_keys=False))
        self.project.run("load")

    def rows_of(self, declared):
        sources = declared.get("sources") or [declared["source"]]
        return [row for rows in self.files.values() for row in rows if row.source in sources]

    def compare(self, *, is_verified):
        found, dimensions = contents(self.project, is_verified=is_verified), self.model["dimensions"]
        members = {name: partial.versions(each, self.rows_of(each)) for name, each in dimensions.items()}
        for name, wanted in members.items():
            real = [row for row in found[f"dim_{name}"] if row["id"] and not row["is_inferred"]]
            assert_same(real, [version for versions in wanted.values() for version in versions])
        for name, declared in self.model["facts"].items():
            may_infer = declared["references"]["customer"]["when_missing"] == "infer"

            def can_load(values, may_infer=may_infer):
                return (
                    may_infer or not values["customer_id"] or members["customer"].get(values["customer_id"])
                )

            rows = self.rows_of(declared)
            judged = [*partial.states(declared, rows, can_load)]
            assert_same(found[f"queue_{name}"], [values for state, values in judged if state == "queued"])
            active = [
                values | keys_of(values, members["customer"]) for state, values in judged if state == "active"
            ]
            assert_same([row | meaning_of(row["customer_key"]) for row in found[f"fact_{name}"]], active)
            totals, counts = found[f"totals of {name}"], Counter(state for state, _ in judged)
            assert {state: totals[state] for state in STATES} == {state: counts[state] for state in STATES}
            assert totals["received"] == len(rows)


def keys_of(values, customers):
    versions = customers.get(values["customer_id"]) or [{"valid_from": DAWN, "valid_to": datetime.max}]
    return {
        "member": values["customer_id"],
        "valid_from": next(each["valid_from"] for each in versions if values["at"] < each["valid_to"]),
        "date_key": int(f"{values['at']:%Y%m%d}"),
        "shipped_date_key": int(f"{values['shipped']:%Y%m%d}") if values["shipped"] else -2,
    }


def meaning_of(version):
    return {"member": version["id"], "valid_from": version["valid_from"]}


def assert_same(found, wanted):
    def spelled(row):
        plain = (
            datetime.combine(value, time()) if type(value) is date else value for value in map(row.get, names)
        )
        return repr(dict(zip(names, plain, strict=True)))

    names = sorted(wanted[0] if wanted else ["id"], key=lambda name: (name != "id", name))
    found, wanted = (Counter(map(spelled, rows)) for rows in (found, wanted))
    extra, missing = sorted(found - wanted), sorted(wanted - found)
    assert not (extra or missing), f"found {extra[:2]}\nwanted {missing[:2]}"


@pytest.mark.parametrize("seed", range(SEED, SEED + MODELS))
def test_partial_rows_agree_with_the_reference_after_every_operation(project, seed):
    trial = Trial(project, Random(seed))
    for number, step in enumerate(STEPS, 1):
        getattr(trial, step.replace(" ", "_"))()
        trial.compare(is_verified=number == len(STEPS))
