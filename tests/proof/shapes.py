"""The kinds of model that are drawn. Whatever a kind does not fix is left to chance."""

from tests.proof.models import DAYS, FREIGHTS, POLICIES, seldom, typed

SHAPES = {}


def shape(draw):
    SHAPES[draw.__name__] = draw


def star(draft, name="sales", **fact):
    """A fact with one reference, to a dimension that has versions."""
    draft.dimension("customer", scd=[2, *draft.random.sample([0, 1, 3, 4, 5, 6], 1)], is_composite=False)
    declared = draft.fact(name, **fact)
    draft.refer(name, "customer", "customer")
    return declared


def every_type(draft, dating):
    draft.dimension("customer", dating, scd=range(7))
    draft.dimension("store", dating)
    draft.fact("sales")
    draft.refer("sales", "buyer", "customer", POLICIES[0])
    draft.refer("sales", "payer", "customer")
    draft.refer("sales", "store", "store")


@shape
def dated_records(draft):
    every_type(draft, "dated")


@shape
def undated_records(draft):
    every_type(draft, "partly dated")


@shape
def snapshots(draft):
    every_type(draft, "snapshot")


@shape
def end_dates(draft):
    every_type(draft, "ending")


@shape
def policies(draft):
    draft.dimension("customer")
    draft.dimension("store")
    for name in ("sales", "returns"):
        fact = draft.fact(name)
        for role, dimension in (("buyer", "customer"), ("store", "store")):
            reference = draft.refer(name, role, dimension)
            if "unknown" in (reference["when_missing"], reference.get("then")):
                reference["repair"] = draft.maybe()
        if draft.maybe(0.3):
            fact["grain"].append("buyer_id")
    draft.refer("sales", "agent", "customer", POLICIES[1]).update(repair=False, when_empty="discard")


@shape
def several_dates(draft):
    fact = star(draft)
    draft.column("sales", "shipped_at", typed("timestamp"), [*DAYS, None, None, None])
    draft.column("sales", "label", typed("text"), ["p", "q", None])
    draft.sources["sales"]["channel"] = seldom(["keep"], "test", None)
    fact |= {"dates": {"shipped": "shipped_at"}, "filter": "channel = 'keep'"}
    draft.refer("sales", "receiver", "customer")["as_of"] = "shipped"
    draft.refer("sales", "owner", "customer", POLICIES[1])["as_of"] = "current"
    draft.dimension("product", scd=[1, 2])
    draft.refer("sales", "product", "product", POLICIES[0])["carry"] = {"type2": "label"}


def outrigger(draft, name, role, dimension, policy=None):
    reference = draft.refer(name, role, dimension, policy)
    for column in reference["key"]:
        kind = "text" if column.endswith("id") else "integer"
        draft.model["dimensions"][name]["columns"][column] = typed(kind, scd=draft.random.choice([1, 2]))
    return reference


@shape
def outriggers(draft):
    draft.dimension("country", scd=[2], is_composite=False)
    draft.dimension("region", "dated", scd=draft.random.choice([[1], [1, 2]]))
    draft.refer("region", "country", "country", POLICIES[0])
    draft.model["dimensions"]["region"]["columns"]["country_id"] = typed("text")
    draft.dimension("store", draft.random.choice(["dated", "ending", "undated"]), scd=[1, 2])
    outrigger(draft, "store", "region", "region")
    outrigger(draft, "store", "origin", "country", POLICIES[1]).update(
        {"as_of": "current"} if draft.maybe() else {}
    )
    draft.fact("sales")
    draft.refer("sales", "store", "store")


def hierarchy(draft, policy):
    dating = draft.random.choice(["dated", "ending"])
    draft.dimension("person", dating, scd=[1, 2], is_composite=False)
    outrigger(draft, "person", "boss", "person", policy)
    people = ["#a", "#b", "#c", "#d", "#A"]
    draft.sources["person"] |= {"id": people, "boss_id": [*people, None]}
    draft.fact("sales")
    draft.refer("sales", "person", "person", POLICIES[0])


@shape
def hierarchies(draft):
    hierarchy(draft, draft.random.choice(POLICIES[:2]))


@shape
def hierarchies_that_wait(draft):
    hierarchy(draft, draft.random.choice(POLICIES[2:]))


def group(draft, role, entries, policy=None, **more):
    empty = {"when_empty": draft.random.choice(["unknown", "not_applicable"])}
    reference = {"dimension": "customer", "group": entries, **(policy or draft.policy()), **empty, **more}
    draft.model["facts"]["sales"]["references"][role] = reference


@shape
def groups(draft):
    draft.dimension("customer", "dated", scd=[2], is_composite=False)
    draft.busy = ["customer", "sales"]
    draft.fact("sales")
    first, second = (draft.key_columns("sales", name, "customer") for name in ("first", "second"))
    draft.sources["sales"] |= {
        "stake": [1, 3, 0],
        "guests": ["#a;#b", "#b;#a", "#a;#a;#A", "#b;", "#a", None],
    }
    main = {"key": first, "role": "main", "rank": 1, "weight": 2}
    group(draft, "owners", [main, {"key": second, "rank": 2, "weight": {"column": "stake"}}], POLICIES[0])
    group(draft, "guests", [{"key": ["guests"], "split": ";", "role": "guest"}])


@shape
def aliases(draft):
    star(draft)
    keys = ["#a", "#b", "#c", "#d", "#A"]
    draft.model["dimensions"]["customer"]["aliases"] = {"source": "merges", "from": "old", "to": "new"}
    draft.sources["merges"] = {"old": keys, "new": [*keys, None], "unread": ["x"]}
    draft.refer("sales", "payer", "customer", POLICIES[0])
    draft.sources["sales"] |= {"payer_id": keys, "guests": ["#a;#b", "#c;#a", "#d", None]}
    group(draft, "guests", [{"key": ["guests"], "split": ";"}], draft.random.choice(POLICIES[:3]))


@shape
def groups_across_rows(draft):
    star(draft)
    draft.sources["sales"] |= {"member_id": ["#a", "#b", "#c", None], "stake": [1, 1, 3]}
    group(draft, "members", [{"key": ["member_id"], "weight": {"column": "stake"}}], across_rows=True)


@shape
def codesets(draft):
    fact = star(draft)
    codes = draft.codeset("local", ["#a", "#b"], ["sales", "web"])
    draft.column("sales", "kind", typed("text", codeset="local"), codes)
    draft.column("sales", "customer_id", typed("text", codeset="local"), codes)
    draft.refer("sales", "payer", "customer")
    del fact["source"]
    fact["sources"] = {"sales": {}, "web": {"without": ["payer"]}}
    draft.sources["web"] = {name: pool for name, pool in draft.sources["sales"].items() if name != "payer_id"}


def measured(draft, names):
    star(draft)["values"] = {"source": "mappings", **draft.policy()}
    draft.codeset("local", ["high", "low"], ["sales"])
    draft.sources["mappings"] = {
        "name": names,
        "measurement": ["pulse", "mass"],
        "type": [None, "text"],
        "codeset": [None, None, "local"],
    }
    return draft.model["facts"]["sales"]["values"], ["7", "8", "#p", "#q", None]


@shape
def long_values(draft):
    values, observed = measured(draft, ["#hr", "#kg", "#HR"])
    values |= {"name": "name", "value": "value", "mappings": [{"name": "bp", "measurement": "pressure"}]}
    draft.sources["sales"] |= {"name": seldom(["bp", "#hr", "#kg"], None), "value": observed}
    draft.model["facts"]["sales"]["grain"].append("name")


@shape
def wide_values(draft):
    values, observed = measured(draft, ["wide_b", "wide_c"])
    values["mappings"] = [{"column": "wide_a", "measurement": "pressure"}]
    values["mappings"] += [{"measurement": "visit"}] * draft.maybe()
    draft.sources["sales"] |= {f"wide_{letter}": [*observed, None] for letter in "abc"}
    # Every history has the same columns, so one of them maps them for all.
    draft.shared = {"mappings"}


def lines(draft, parent):
    fact = draft.fact("lines")
    draft.column("lines", "order", typed("text"), seldom(["#o", "#o", "#p"], None))
    fact["columns"]["freight"] = typed("decimal(9,2)", allocate={"by": "amount"})
    fact["parent"] = {"key": ["order"], **parent, **draft.policy(can_infer=False)}
    del draft.sources["lines"]["at"]
    return fact


@shape
def parent_fact(draft):
    star(draft, "orders")["grain"] = ["order"]
    draft.drop("orders", "id")
    draft.column("orders", "order", typed("text"), ["#o", "#o", "#p"])
    draft.column("orders", "freight", typed("decimal(9,2)"), FREIGHTS)
    fact = lines(draft, {"fact": "orders", "inherit": ["customer", "freight"]})
    del fact["event_at"], fact["columns"]["at"]
    draft.refer("lines", "receiver", "customer")


@shape
def parent_source(draft):
    draft.dimension("customer", scd=[2], is_composite=False)
    inherit = ["at", "customer_id", "freight"]
    lines(draft, {"source": "orders", "inherit": inherit, "version_at": "changed", "deleted": "is_void"})
    draft.refer("lines", "customer", "customer")
    draft.sources["orders"] = {
        "order": ["#o", "#o", "#p"],
        "changed": DAYS[:3],
        "is_void": seldom([False], True, True),
        "at": DAYS,
        "customer_id": draft.sources["lines"].pop("customer_id"),
        "freight": FREIGHTS,
    }


@shape
def log(draft):
    fact = star(draft, is_versioned=False, has_deletions=False)
    del fact["grain"]
    fact["append_only"] = True
    if draft.maybe():
        del fact["event_at"]
        draft.drop("sales", "at")


def sets(draft, **fact):
    star(draft, **fact).update(replace_by=["order"], grain=["order", "id"])
    draft.column("sales", "order", typed("text"), ["#o", "#o", "#o", "#p"])


@shape
def sets_by_version(draft):
    sets(draft, is_versioned=True)


@shape
def sets_by_delivery(draft):
    sets(draft, is_versioned=False)


@shape
def replaced_files(draft):
    star(draft)["replace_by"] = "file"


@shape
def fact_snapshots(draft):
    star(draft, is_versioned=False).update(replace_by="snapshot", max_deleted=1)
    draft.snapshots.add("sales")
