"""What one fact finds in the other tables as they are now."""

from decimal import Decimal
from fractions import Fraction

from tests.proof.reference import policies
from tests.proof.reference.dimension import LATEST
from tests.proof.reference.history import of_type
from tests.proof.reference.policies import NOT_APPLICABLE, UNKNOWN, folded
from tests.proof.reference.shares import split


class Lookups:
    def __init__(self, fact, row, values, now):
        self.fact, self.row, self.now = fact, row, now
        self.values = dict(values)
        # What its keys should lead to, by role.
        self.keys = {}
        # The policy for each thing that it lacks.
        self.policies = []
        # Columns that are empty only because a header or a translation is missing.
        self.unknown = set()
        # (role, key) of the members that it needs inferred, and of those that are -1 for now.
        self.inferring, self.lacking = [], set()
        self.has_unknown = self.has_inferred = self.is_header_deleted = False
        if not values.get("is_void"):
            self._look_up()
        self.verdict = "load" if self.is_header_deleted else policies.verdict(self.policies)

    def _look_up(self):
        declared = self.fact.declared
        if "parent" in declared:
            self._inherit(declared["parent"])
        for name, column in declared["columns"].items():
            if "codeset" in column:
                self.values[f"{name}_original"] = code = self.values[name]
                self.values[name] = self._translated(column["codeset"], code)
                if code is not None and self.values[name] is None:
                    self.unknown.add(name)
        if "values" in declared:
            self._measure(declared["values"])
        for role, reference in self.fact.references.items():
            (self._group if "group" in reference else self._member)(role, reference)
        for name, column in self.fact.dates.items():
            time = self.values[column]
            empty = UNKNOWN if column in self.unknown else NOT_APPLICABLE
            self.keys[name] = int(f"{time:%Y%m%d}") if time else empty

    def _lack(self, declared):
        self.policies.append(policies.when_missing(declared, self.row, self.now))
        return self.policies[-1]

    def _inherit(self, parent):
        state, header = self.fact.header.standing.get((self.values["order"],), (None, None))
        self.is_header_deleted = state == "deleted"
        self.values |= {name: header[name] if state == "active" else None for name in self.fact.inherited}
        if state is None:
            self._lack(parent)
            self.unknown.update(self.fact.inherited)

    def _translated(self, name, code):
        codeset = self.fact.tables[f"codeset_{name}"]
        if code is None or (standard := codeset.standard(self.row.source, code)):
            return code and standard
        policy = self._lack(codeset.declared)
        self.has_unknown |= policy == "unknown"
        self.has_inferred |= policy == "infer"
        return code if policy == "infer" else None

    def _measure(self, declared):
        name, value = folded(self.values.pop("name")), self.values.pop("value")
        if not name:
            self.policies.append("discard")
            return
        mapping = self.fact.tables["metadata"].mappings.get(name)
        policy = None if mapping else self._lack(declared)
        self.has_unknown |= policy == "unknown"
        self.has_inferred |= policy == "infer"
        mapping = mapping or {}
        self.keys["metadata"] = UNKNOWN if policy == "unknown" else (name, mapping.get("measurement"))
        if mapping.get("codeset"):
            value = self._translated(mapping["codeset"], value)
        is_text = mapping.get("type") == "text" or mapping.get("codeset")
        is_number = value is not None and value.isdecimal() and not is_text
        self.keys["value_number"] = float(value) if is_number else None
        self.keys["value_text"] = None if is_number else value

    def _time(self, reference):
        as_of = reference.get("as_of", "at")
        return self.values.get(self.fact.declared.get("dates", {}).get(as_of, as_of)) or LATEST

    def _member(self, role, reference):
        dimension = self.fact.target(role)
        key = dimension.member([self.values.get(name) for name in reference["key"]])
        if role in self.fact.without(self.row.source):
            found = NOT_APPLICABLE
        elif self.unknown & set(reference["key"]) or (role, key) in self.row.unrepaired:
            found = UNKNOWN
        else:
            found = (
                self._empty(policies.when_empty(reference))
                if None in key
                else self._find(role, reference, key)
            )
        self.keys[role] = found
        self.has_unknown |= found == UNKNOWN
        if of_type(dimension.declared, 4, 5):
            is_special = found in (UNKNOWN, NOT_APPLICABLE)
            self.keys[f"{role}_profile"] = (
                found if is_special else dimension.profile_at(key, self._time(reference))
            )

    def _empty(self, policy):
        self.policies.append(policy)
        return NOT_APPLICABLE if policy == "not_applicable" else UNKNOWN

    def _find(self, role, reference, key):
        dimension = self.fact.target(role)
        if not dimension.has(key):
            if self._lack(reference) != "infer":
                self.lacking.add((role, key))
                return UNKNOWN
            self.inferring.append((role, key))
            self.has_inferred = True
        return dimension.pointer(key, self._time(reference))

    def _group(self, role, reference):
        dimension = self.fact.target(role)
        entries = sorted(
            (
                (rank, quality, dimension.member(key), weight)
                for values in self.values.get("gathered", [self.values])
                for rank, quality, key, weight in _entries(reference["group"], values)
            ),
            key=repr,
        )
        if self.values.get("is_broken"):
            self.policies.append("queue")
            return
        if role in self.fact.without(self.row.source):
            bridge = [(NOT_APPLICABLE, None, None, 1)]
        elif not entries:
            bridge = [(self._empty(reference.get("when_empty", "unknown")), None, None, 1)]
        else:
            weights = split(Decimal(1), [Fraction(1 if each[3] is None else each[3]) for each in entries], 9)
            bridge = [
                (self._find(role, reference, key), quality, rank, weight)
                for (rank, quality, key, _), weight in zip(entries, weights, strict=True)
            ]
        self.keys[role] = Group(bridge)
        self.has_unknown |= any(each[0] == UNKNOWN for each in bridge)


def _entries(declared, values):
    for entry in declared:
        rank, role, weight = (
            values[given["column"]] if isinstance(given := entry.get(name), dict) else given
            for name in ("rank", "role", "weight")
        )
        key = [values.get(name) for name in entry["key"]]
        if None in key:
            continue
        if "split" in entry:
            listed = enumerate(key[0].split(entry["split"]), start=1)
            yield from ((position, role, [part], weight) for position, part in listed if part)
        else:
            yield rank, role, key, weight


class Group:
    """(member, role, rank, weight) for each entry. Which entry gets an odd billionth is left open."""

    def __init__(self, entries):
        self.total = sum(entry[3] for entry in entries)
        self.entries = sorted(((*entry[:3], round(float(entry[3]), 6)) for entry in entries), key=repr)

    def __eq__(self, other):
        return isinstance(other, Group) and (self.total, self.entries) == (other.total, other.entries)

    def __repr__(self):
        return f"{self.entries} in all {self.total}"
