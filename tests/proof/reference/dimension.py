"""A dimension: which rows count, its versions, and which of them a reference finds."""

from datetime import timedelta
from itertools import pairwise

from tests.proof.reference import history, policies, timelines
from tests.proof.reference.history import DAWN, DUSK, of_type
from tests.proof.reference.inbox import BAD, Inbox, date_in, grouped
from tests.proof.reference.policies import NOT_APPLICABLE, UNKNOWN, folded
from tests.proof.reference.vocabulary import Aliases

LATEST = DUSK - timedelta(seconds=1)


class Dimension:
    def __init__(self, declared, tables):
        self.declared, self.tables = declared, tables
        # Each dimension of the proof is named as its source is.
        references = declared.get("references", {})
        self.hierarchies = [
            role for role, each in references.items() if each["dimension"] == declared["source"]
        ]
        own = {role: {"when_empty": "not_applicable", "as_of": "current"} for role in self.hierarchies}
        self.references = {role: own.get(role, {}) | each for role, each in references.items()}
        self.inbox = Inbox([declared["source"]], self._read, self._slot)
        self.aliases = declared.get("aliases") and Aliases(declared["aliases"], self.key)
        self.rows, self.queued = [], []
        self.timelines, self.versions = {}, {}
        # Each inferred member -> the attributes that facts carry for it.
        self.inferred = {}

    def key(self, parts):
        return tuple(map(folded, parts) if self.declared.get("ignore_case") else parts)

    def member(self, parts):
        """The key of the member to which a fact that names these goes."""
        return self.aliases.member(self.key(parts)) if self.aliases else self.key(parts)

    def key_of(self, values):
        return self.key([values[name] for name in self.declared["key"]])

    def has(self, key):
        return bool(self.versions.get(key))

    def pointer(self, key, time):
        """What stands for a surrogate key here: the member, and its version's span."""
        if not self.has(key):
            return (key, DAWN, DUSK)
        found = next(each for each in self.versions[key] if time < each["valid_to"])
        return (key, found["valid_from"], found["valid_to"])

    def profile_at(self, key, time):
        return history.profile_at(self.declared, self.timelines[key], time) if self.has(key) else UNKNOWN

    def load(self, landing, now):
        if self.aliases:
            self.aliases.load(landing, now)
        arrived = [row for delivery in self.inbox.receive(landing, now) for row in delivery.new_rows]
        for row in arrived:
            row.fate = "rejected" if self._is_bad(row.values) else None
        self.rows += arrived
        admitted = grouped(self._admit(now), lambda row: self.key_of(row.values))
        if self.declared.get("snapshot"):
            self.timelines = timelines.from_snapshots(self.inbox.deliveries, self.key_of)
        else:
            self.timelines = {
                key: timelines.from_changes(self.declared, self._mend_dates(rows))
                for key, rows in admitted.items()
            }
        self.versions = {key: history.versions(self.declared, each) for key, each in self.timelines.items()}
        self.inferred = {key: carried for key, carried in self.inferred.items() if not self.has(key)}
        self.versions = {
            key: [piece for version in versions for piece in self._pieces(version)]
            for key, versions in self.versions.items()
        }
        for versions in self.versions.values():
            for version in versions:
                version |= {role: self._point(role, version) for role in self.references}

    def _is_bad(self, values):
        if None in self.key_of(values):
            return True
        lacks_a_key = any(values[name] is None for name in policies.required_keys(self.references))
        return not values.get("is_deleted") and (lacks_a_key or BAD in values.values())

    def _read(self, source, values):
        """Of a deletion, the values that can be read are kept."""
        if self._is_bad(values):
            return values
        return {name: None if value == BAD else value for name, value in values.items()}

    def _slot(self, row):
        if None in (key := self.key_of(values := row.values)):
            return None
        default = self.declared["columns"].get("since", {}).get("default")
        default = date_in(row.path) if default == "path" else default
        return key, None if values.get("since") == BAD else values.get("since") or default

    def _admit(self, now):
        self.queued = []
        members = self._members(now)
        for row in self.rows:
            verdict = None if row.fate else self._verdict(row, members, now)
            if verdict == "discard":
                row.fate = "discarded"
            elif verdict == "queue":
                self.queued.append(row)
            elif verdict == "load":
                yield row

    def _members(self, now):
        """The most members there can be, when each needs a record that loads among them."""
        rows = [row for row in self.rows if not row.fate and not row.values.get("is_deleted")]
        while True:
            members = {self.key_of(row.values) for row in rows}
            loading = [row for row in rows if self._verdict(row, members, now) == "load"]
            if len(loading) == len(rows):
                return members
            rows = loading

    def _verdict(self, row, members, now):
        return policies.verdict(list(self._policies(row, members, now)))

    def _policies(self, row, members, now):
        for role, reference in () if row.values.get("is_deleted") else self.references.items():
            target, key = self._named(role, row.values)
            if None in key:
                yield policies.when_empty(reference)
            elif not (key in members if target is self else target.has(key)):
                yield policies.when_missing(reference, row, now)

    def _named(self, role, values):
        target = self.tables[self.references[role]["dimension"]]
        return target, target.key([values[name] for name in self.references[role]["key"]])

    def _pieces(self, version):
        """A version ends where one of a member that it follows does."""
        start, end = version["valid_from"], version["valid_to"]
        followed = (
            self._named(role, version) for role, each in self.references.items() if "as_of" not in each
        )
        cuts = {each["valid_from"] for target, key in followed for each in target.versions.get(key, ())}
        times = [start, *sorted(cut for cut in cuts if start < cut < end), end]
        return [
            version | {"valid_from": a, "valid_to": b, "is_current": b == DUSK} for a, b in pairwise(times)
        ]

    def _point(self, role, version):
        reference = self.references[role]
        target, key = self._named(role, version)
        if None in key:
            return NOT_APPLICABLE if policies.when_empty(reference) == "not_applicable" else UNKNOWN
        if not target.has(key):
            if "infer" not in (reference["when_missing"], reference.get("then")):
                return UNKNOWN
            target.inferred.setdefault(key, {})
        return target.pointer(key, LATEST if "as_of" in reference else version["valid_from"])

    def _ancestors(self, role, key):
        found, above = [], self.pointer(key, LATEST)
        while above not in (*found, UNKNOWN, NOT_APPLICABLE):
            found.append(above)
            above = self.versions[above[0]][-1][role] if self.has(above[0]) else UNKNOWN
        return found

    def _mend_dates(self, rows):
        undated = [row for row in rows if timelines.is_undated(self.declared, row)]
        dated = [row for row in rows if row not in undated]
        return [
            row
            for row in rows
            if row in dated
            or not any(timelines.replaces(self.declared, each, row, rows, self._same) for each in dated)
        ]

    def _same(self, one, other):
        keyless = dict.fromkeys(self.declared["key"])
        first, second = (timelines.said(self.declared, row) for row in (one, other))
        return (first and first | keyless) == (second and second | keyless)

    def expected(self, name):
        rows = [{"member": key, **each} for key, versions in self.versions.items() for each in versions]
        blank = dict.fromkeys(of_type(self.declared, 0, 1, 2, 3, 6))
        span = {"valid_from": DAWN, "valid_to": DUSK, "is_current": True, "is_inferred": True}
        rows += [{"member": key, **blank, **carried, **span} for key, carried in self.inferred.items()]
        tables = {f"dim_{name}": rows}
        for role in self.hierarchies:
            tables[f"bridge_{name}_{role}"] = [
                {
                    "member": row["member"],
                    "valid_from": row["valid_from"],
                    "ancestor": ancestor,
                    "depth": depth,
                }
                for row in rows
                for depth, ancestor in enumerate(self._ancestors(role, row["member"]))
            ]
        if self.references:
            tables[f"queue_{name}"] = [{"id": row.values["id"], "path": row.path} for row in self.queued]
        return tables
