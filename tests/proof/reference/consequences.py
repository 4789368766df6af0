"""What follows from which facts are active: inferred members, a -1 that stays, and allocated amounts."""

from collections import defaultdict

from tests.proof.reference.inbox import grouped
from tests.proof.reference.shares import split


def keep_unrepaired(fact, active):
    for entry in active:
        lacking = entry.found.lacking
        entry.row.unrepaired |= {each for each in lacking if not fact.references[each[0]].get("repair", True)}


def infer_members(fact, active):
    """An inferred member takes each carried value from the latest active fact that has one."""
    offers = defaultdict(list)
    for found in (entry.found for entry in active):
        for role, key in found.inferring:
            fact.target(role).inferred.setdefault(key, {})
            for attribute, column in fact.references[role].get("carry", {}).items():
                if found.values[column] is not None:
                    offers[role, key, attribute].append((found.values["at"], found.values[column]))
    for role, reference in fact.references.items():
        for attribute in reference.get("carry", ()):
            for key, attributes in fact.target(role).inferred.items():
                attributes[attribute] = max(offers[role, key, attribute], default=(None, None))[1]


def allocate(fact, active):
    """Each order's freight goes to its lines, by amount."""
    if "allocate" not in fact.declared["columns"].get("freight", {}):
        return

    def weight(entry):
        return abs(entry.values["amount"] or 0)

    for lines in grouped(active, lambda entry: entry.values["order"]).values():
        if (whole := lines[0].found.values["freight"]) is not None:
            lines.sort(key=lambda entry: (weight(entry), fact.grain(entry.row)))
            for entry, part in zip(lines, split(whole, list(map(weight, lines)), 2), strict=True):
                entry.found.values["freight"] = part
