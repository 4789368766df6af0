"""A fact table: the state of each row received."""

from collections import Counter
from dataclasses import dataclass

from tests.proof.reference import consequences, editions
from tests.proof.reference.fact_model import FactModel
from tests.proof.reference.inbox import Inbox, Row, grouped
from tests.proof.reference.lookups import Lookups

STATES = ("active", "superseded", "duplicate", "deleted", "queued", "discarded", "rejected")


@dataclass(eq=False)
class Entry:
    """One fact. A row of wide values gives several, and any other row one."""

    row: Row
    values: dict
    state: str | None
    found: Lookups | None = None


class Fact(FactModel):
    def __init__(self, declared, tables, header=None):
        super().__init__(declared, tables, header)
        has_sets = self.gathers or self.set_columns() is not None
        self.inbox = Inbox(declared.get("sources") or [declared["source"]], self.read, self.slot, has_sets)
        self.snapshots = editions.Snapshots(self) if declared.get("replace_by") == "snapshot" else None
        self.entries = {}
        self.counts = Counter()
        # Each grain -> the state and values of the row that stands for it. Lines look their header up here.
        self.standing = {}

    def load(self, landing, now):
        for delivery in self.inbox.receive(landing, now):
            self._receive(delivery) if self.snapshots is None else self.snapshots.add(delivery, now)
        if self.snapshots:
            self._take_snapshots()
        self.standing = {}
        placed = [row for row in self.entries if None not in self.grain(row)]
        outlived = editions.outlived(self, placed)
        for grain, rows in grouped(placed, self.grain).items():
            if self.gathers:
                rows = self._gather(rows)
            self._settle(grain, self._without_duplicates(rows, outlived), outlived, now)
        for entry in self._in_state("queued"):
            # A row that goes back to the queue has no keys, so it has no -1 to keep.
            entry.row.unrepaired.clear()
        for follow in (consequences.keep_unrepaired, consequences.infer_members, consequences.allocate):
            follow(self, self._in_state("active"))

    def _receive(self, delivery):
        is_copy = self._is_copy_of_a_log(delivery)
        for row in delivery.rows:
            entries = self._entries(row)
            self.counts["received"] += len(entries)
            if is_copy or row.place[0] < delivery.number:
                self.counts["duplicate"] += len(entries)
            else:
                self.entries[row] = entries

    def _take_snapshots(self):
        """A late snapshot changes which rows of the next one are repeats."""
        stored, received = self.snapshots.stored()
        self.entries = {row: self.entries.get(row) or self._entries(row) for row in stored}
        self.counts = Counter(received=received, duplicate=received - len(stored))

    def _entries(self, row):
        row.fate = self.screen(row.source, row.values)
        state = "discarded" if row.fate == "filtered" else row.fate
        return [Entry(row, values, state) for values in self.facts_in(row)]

    def _is_copy_of_a_log(self, delivery):
        """A file that is dated by its path is never a copy."""
        if not (self.declared.get("append_only") and "event_at" in self.declared):
            return False
        *earlier, own = (each.sent for each in self.inbox.deliveries[: delivery.number + 1])
        return own in earlier

    def _gather(self, rows):
        """The rows of a grain and version make one group. With no version, those of a delivery do."""

        def batch(row):
            is_shared = row.values.get("version") is not None and not row.is_gone
            return (self.version(row), is_shared or row.place[:1])

        members = grouped((row for row in rows if row.fate != "filtered"), batch)
        for together in members.values():
            given = (
                (row.values["member_id"], row.values["stake"], row.values.get("is_void")) for row in together
            )
            named = sorted(
                {(key, stake) if not is_void else (None, None) for key, stake, is_void in given},
                key=repr,
            )
            whole = {
                "gathered": [{"member_id": key, "stake": stake} for key, stake in named],
                "is_broken": any(row.fate for row in together),
            }
            for row in together:
                self.entries[row][0].values = row.values | whole | {"member_id": None, "stake": None}
        # A row that the filter leaves out of a group only makes that smaller.
        return [row for row in rows if row.fate != "filtered" or batch(row) not in members]

    def _without_duplicates(self, rows, outlived):
        """A row equal to the last one delivered for its grain and version is a duplicate."""
        last = {}
        for row in rows:
            before = last.get(self.version(row))
            if outlived.get(row) != editions.GONE:
                last[self.version(row)] = row
            if row.fate:
                yield from [row] * (row.fate == "filtered")
                continue
            follows = before and not before.fate and outlived.get(before) == outlived.get(row)
            if follows and self._said(before) == self._said(row):
                for entry in self.entries[row]:
                    entry.state = "duplicate"
            else:
                yield row

    def _said(self, row):
        said = [self.compared(each.values) for each in self.entries[row]]
        return [said[0].get("gathered"), said[0].get("is_broken")] if row.values.get("is_void") else said

    def _settle(self, grain, rows, outlived, now):
        """The newest row that can load is active. Older ones are superseded, and newer ones wait."""
        for row in sorted(rows, key=self.age, reverse=True):
            is_overtaken = grain in self.standing or row in outlived
            if row.fate == "filtered":
                if not is_overtaken:
                    self.standing[grain] = ("discarded", None)
            elif entries := list(self._undiscarded(row, is_overtaken, now)):
                state = _state(row, [entry.found for entry in entries], is_overtaken)
                for entry in entries:
                    entry.state = state
                if state in ("active", "deleted") and not is_overtaken:
                    self.standing[grain] = (state, entries[0].found.values)
            elif self.entries[row][0].values.get("name") == "":
                # A wide row with no values is discarded, yet it takes back those of older rows.
                self.standing.setdefault(grain, ("discarded", None))

    def _undiscarded(self, row, is_overtaken, now):
        """A discarded fact stays so. One that is superseded has left the queue, and cannot expire from it."""
        for entry in self.entries[row]:
            if entry.state != "discarded":
                entry.found = Lookups(self, row, entry.values, now)
                if entry.found.verdict == "discard" and not (is_overtaken and entry.state == "superseded"):
                    entry.state = "discarded"
                else:
                    yield entry

    def _in_state(self, *states):
        return [entry for entries in self.entries.values() for entry in entries if entry.state in states]

    def expected(self, name):
        counts = self.counts + Counter(entry.state for entry in self._in_state(*STATES))
        return {
            f"fact_{name}": list(map(self._active, self._in_state("active"))),
            f"superseded_{name}": list(map(self._superseded, self._in_state("superseded"))),
            f"queue_{name}": list(map(self._own, self._in_state("queued"))),
            f"discards_{name}": list(map(self._own, self._in_state("discarded"))),
            f"counts_{name}": [{state: counts[state] for state in ("received", *STATES)}],
        }

    def _own(self, entry):
        """What the row itself says. One that a filter left out was never typed."""
        columns = {} if entry.row.fate else self.declared["columns"]
        plain = [name for name, each in columns.items() if not {"codeset", "allocate"} & set(each)]
        return {name: entry.values[name] for name in plain if name in entry.row.values} | {
            "path": entry.row.path
        }

    def _active(self, entry):
        found = entry.found
        shown = {name: found.values.get(name) for name in self.declared["columns"]}
        shown |= {name: value for name, value in found.values.items() if name.endswith("_original")}
        indicators = {"has_unknown_member": found.has_unknown, "has_inferred_member": found.has_inferred}
        return shown | found.keys | indicators | {"path": entry.row.path}

    def _superseded(self, entry):
        """A superseded fact is re-keyed too. While it lacks something, its keys depend on order."""
        is_repaired = all(each.get("repair", True) for each in self.references.values())
        return self._own(entry) | (entry.found.keys if is_repaired and not entry.found.policies else {})


def _state(row, lookups, is_overtaken):
    """The facts of one row stand or fall together."""
    if row.values.get("is_void") or lookups[0].is_header_deleted:
        return "deleted"
    if is_overtaken:
        return "superseded"
    return "active" if all(each.verdict == "load" for each in lookups) else "queued"
