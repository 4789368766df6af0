"""Draws models, and for each source the values that its columns may take.

A `#` in a value becomes the number of its history, which keeps the keys of histories apart.
"""

from datetime import datetime
from decimal import Decimal

from tests.proof.reference.inbox import BAD

DAYS = [datetime(2024, 1, day) for day in range(2, 10)]
POLICIES = [
    {"when_missing": "infer"},
    {"when_missing": "unknown"},
    {"when_missing": "queue"},
    {"when_missing": "discard"},
    *({"when_missing": "queue", "max_wait": "2d", "then": then} for then in ("infer", "unknown", "discard")),
]
DATINGS = ("dated", "partly dated", "undated", "snapshot", "ending")


def seldom(usual, *rare):
    return [*usual * (12 // len(usual) + 1), *rare]


def typed(kind, **more):
    return {"type": kind, **more}


class Draft:
    """A model in the making. The first value listed for a column is always a good one."""

    def __init__(self, random):
        self.random = random
        self.model = {"dimensions": {}, "facts": {}}
        self.sources = {}
        self.snapshots = set()
        # The sources that only the first history delivers, because their keys have no `#`.
        self.shared = set()
        # The sources that deliver a new file before every load, beside those left to chance.
        self.busy = []

    def maybe(self, chance=0.5):
        return self.random.random() < chance

    def policy(self, *, can_infer=True):
        return dict(
            self.random.choice([each for each in POLICIES if can_infer or "infer" not in each.values()])
        )

    def dimension(self, name, dating=None, *, scd=None, is_composite=None):
        dating = dating or self.random.choice(DATINGS)
        scd = scd or self.random.sample(range(7), self.random.randint(1, 4))
        declared = {"source": name, "key": ["id"], "ignore_case": self.maybe(0.4)}
        columns = {"id": typed("text"), "size": typed("integer")}
        pools = {"id": seldom(["#a", "#a", "#b", "#A"], None), "size": seldom([1], 2, BAD)}
        if self.maybe(0.3) if is_composite is None else is_composite:
            declared["key"].append("part")
            columns["part"], pools["part"] = typed("integer"), seldom([1], 2, 2, None)
        for each in scd:
            columns[f"type{each}"], pools[f"type{each}"] = typed("text", scd=each), ["x", "y", "x", None]
        if dating != "snapshot" and self.maybe(0.8):
            declared["deleted"] = "is_deleted"
            columns["is_deleted"], pools["is_deleted"] = typed("boolean"), [False, False, False, None, True]
        self.model["dimensions"][name], self.sources[name] = declared | {"columns": columns}, pools
        self._date(name, dating)

    def _date(self, name, dating):
        declared, pools = self.model["dimensions"][name], self.sources[name]
        kind = self.random.choice(["date", "timestamp"])
        if dating == "snapshot":
            declared |= {"snapshot": True, "max_deleted": 1}
            self.snapshots.add(name)
        elif dating != "undated":
            declared["effective_at"] = "since"
            declared["columns"]["since"], pools["since"] = typed(kind), DAYS
        if dating == "partly dated":
            default = self.random.choice([{}, {"default": "path"}, {"default": DAYS[3]}])
            declared["columns"]["since"], pools["since"] = typed("timestamp", **default), [*DAYS, *[None] * 4]
        if dating == "ending":
            declared["ends_at"] = "until"
            declared["columns"]["until"], pools["until"] = typed(kind), [None, datetime(9999, 12, 31), *DAYS]

    def key_columns(self, source, prefix, dimension):
        pools = {
            f"{prefix}_id": seldom(["#a", "#a", "#b", "#A"], None, None),
            f"{prefix}_part": seldom([1], 2, None),
        }
        names = list(pools)[: len(self.model["dimensions"][dimension]["key"])]
        self.sources[source] |= {name: pools[name] for name in names}
        return names

    def refer(self, table, role, dimension, policy=None):
        reference = {"dimension": dimension, "key": self.key_columns(table, role, dimension)}
        reference |= policy or self.policy()
        if self.maybe():
            reference["when_empty"] = self.random.choice(["not_applicable", "unknown", "reject", "discard"])
        declared = self.model["facts"].get(table) or self.model["dimensions"][table]
        declared.setdefault("references", {})[role] = reference
        return reference

    def fact(self, name, *, is_versioned=None, has_deletions=None):
        declared = {"source": name, "grain": ["id"], "event_at": "at", "references": {}}
        columns = {"id": typed("text"), "at": typed("timestamp"), "amount": typed("integer")}
        pools = {
            "id": seldom(["#1", "#2", "#3"], None),
            "at": [*DAYS * 3, None],
            "amount": seldom([1, 2, -4], None, 0, BAD),
        }
        if self.maybe(0.7) if is_versioned is None else is_versioned:
            declared["version_at"] = "version"
            columns["version"], pools["version"] = typed("integer"), seldom([1, 2, 3], None)
        if self.maybe(0.8) if has_deletions is None else has_deletions:
            declared["deleted"] = "is_void"
            columns["is_void"], pools["is_void"] = typed("boolean"), seldom([False], None, True, True)
        self.model["facts"][name], self.sources[name] = declared | {"columns": columns}, pools
        return self.model["facts"][name]

    def column(self, fact, name, column, pool):
        self.model["facts"][fact]["columns"][name], self.sources[fact][name] = column, pool

    def drop(self, fact, *names):
        for name in names:
            del self.model["facts"][fact]["columns"][name], self.sources[fact][name]

    def codeset(self, name, standards, sources):
        self.model["codesets"] = {name: {"source": "codes", "ignore_case": self.maybe(), **self.policy()}}
        self.sources["codes"] = {
            "source": [None, None, *sources],
            "code": ["#p", "#q", "#P"],
            "standard": standards,
        }
        return ["#p", "#q", "#P", "#a", None]


# In multiples of 8 cents, no share falls on half a cent, where either rounding is right.
FREIGHTS = [Decimal("1.04"), Decimal("0.08"), Decimal("-10.00"), None]
