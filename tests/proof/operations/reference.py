"""What the plain query should give for the deliveries in force, worked out in plain Python."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from tests.proof.operations.world import FILTERS, FORMULAS
from tests.proof.reference.history import DAWN
from tests.proof.reference.inbox import date_in, grouped


@dataclass(eq=False)
class Row:
    text: str
    values: dict
    # good, rejected or filtered.
    kind: str
    # The time that it speaks for, as a dimension's record.
    since: datetime
    is_absent: bool = False
    is_gone: bool = False
    is_torn: bool = False

    @property
    def said(self):
        """`void` is the only value that can be spelled in two ways."""
        return self.text if self.kind != "good" else tuple(self.values.items())


def utc(model, local):
    return local.replace(tzinfo=ZoneInfo(model.timezone)).astimezone(UTC).replace(tzinfo=None)


def read(model, delivery):
    for text in delivery.text.splitlines()[1:]:
        id, at, rev, void, tag, note, n = text.split(",")
        # A torn -1. In a column of numbers, a dash is an empty cell.
        n = "" if n == "-" else n
        is_sound = n.lstrip("-").isdigit() or n == "" or (n == "2.5" and model.number == "double")
        is_void = bool(void) and model.kind != "log"
        values = {
            "id": int(id),
            "at": utc(model, datetime.fromisoformat(at)),
            "rev": int(rev),
            "void": bool(void),
        }
        values |= {"tag": tag, "note": note, "n": float(n) if n and is_sound else None}
        values["total"] = FORMULAS[model.formula](values)
        kind = (
            "filtered" if not FILTERS[model.filter](values) else "good" if is_sound or is_void else "rejected"
        )
        dated = utc(model, date_in(delivery.path)) if "2024" in delivery.path else delivery.at
        yield Row(text, values, kind, values["at"] if model.kind == "dimension" else dated)


class Path:
    """The editions of one file."""

    def __init__(self, model):
        self.model, self.rows, self.last, self.lost = model, [], [], 0
        # Each slot's rows, for each edition that had the slot.
        self.slots, self.endings = defaultdict(list), []

    def unit(self, row):
        return (
            None if self.model.kind == "log" else row.values["at" if self.model.replace_by == "at" else "id"]
        )

    def slot(self, row):
        model = self.model
        return (
            self.unit(row),
            model.kind == "dimension" and row.since,
            model.has_versions and row.values["rev"],
        )

    def receive(self, delivery):
        """Gives the rows that were not sent before."""
        sent = list(read(self.model, delivery))
        for text, place, row in self.endings[::-1]:
            if delivery.text.startswith(text) and delivery.text != text:
                if row:
                    row.is_torn |= sent[place].said != row.said
                break
        has = self._in_a_log(sent) if self.model.kind == "log" else self._in_slots(sent)
        new = [row for row in sent if row in has]
        self._note_absences(has)
        self.rows += new
        self.endings.append((delivery.text, len(sent) - 1, sent[-1] if sent and sent[-1] in new else None))
        return new

    def _in_a_log(self, sent):
        known = grouped(
            sorted((row for row in self.rows if not row.is_torn), key=lambda row: row.is_absent),
            lambda row: row.said,
        )
        return [known[row.said].pop(0) if known[row.said] else row for row in sent]

    def _in_slots(self, sent):
        has = []
        for slot, rows in grouped(sent, self.slot).items():
            sound = ([row for row in each if not row.is_torn] for each in reversed(self.slots[slot]))
            old = next(filter(None, sound), [])
            before, now = ([row.said for row in each] for each in (old, rows))
            if self.model.replace_by == "at":
                rows = old if sorted(map(str, before)) == sorted(map(str, now)) else rows
            elif now[: len(before)] == before:
                rows = old + rows[len(old) :]
            self.slots[slot].append(rows)
            has += rows
        return has

    def _note_absences(self, has):
        def covers(rows, row):
            is_timed = self.model.kind == "dimension"
            alike = (
                each for each in rows if self.unit(row) is not None and self.unit(each) == self.unit(row)
            )
            return row in rows or any(not is_timed or each.since >= row.since for each in alike)

        last = [row for row in self.last if not row.is_torn]
        shares = any(covers(has, row) for row in self.last if row.kind != "rejected")
        self.lost = sum(shares and row.kind == "good" and not covers(has, row) for row in last)
        for row in self.rows:
            row.is_gone = not covers(has, row) and (row.is_gone or (shares and covers(last, row)))
            row.is_absent = row not in has
        self.last = has


def in_force(model, deliveries):
    """The rows in delivery order, and how many the last delivery lost."""
    paths, rows = defaultdict(lambda: Path(model)), []
    for each in deliveries:
        rows += paths[each.path].receive(each)

    def is_out(row):
        return (
            row.is_torn
            or (row.is_gone and model.when_gone == "remove")
            or (row.is_absent and model.replace_by == "file")
        )

    return [row for row in rows if not is_out(row)], paths[deliveries[-1].path].lost if deliveries else 0


def snapshots(model, deliveries):
    """Each date's rows. None if a date has had files that others displaced, where this reference ends."""
    found = {}
    for date, files in sorted(grouped(deliveries, lambda each: date_in(each.path)).items()):
        parts = [list(read(model, each)) for each in files]
        keys = [{row.values["id"] for row in part} for part in parts]
        if len({each.path for each in files}) < len(files) or sum(map(len, keys)) > len(set().union(*keys)):
            return None
        found[utc(model, date)] = [row for part in parts for row in part]
    return found


def active_facts(model, deliveries):
    """(id, at, tag, n, total) of each, or None where this reference does not apply."""
    if model.replace_by == "at" or (model.is_snapshot and (dates := snapshots(model, deliveries)) is None):
        return None
    if model.is_snapshot:
        rows = []
        for listed in dates.values():
            rows = [
                row for row in rows if any(row.values["id"] == each.values["id"] for each in listed)
            ] + listed
    else:
        rows, _ = in_force(model, deliveries)
    rows = [row for row in rows if row.kind != "rejected"]
    if model.kind != "log":
        ranked = sorted(rows, key=lambda row: model.has_versions and row.values["rev"])
        rows = [row for row in {row.values["id"]: row for row in ranked}.values() if not row.values["void"]]
    return [
        tuple(row.values[name] for name in ("id", "at", "tag", "n", "total"))
        for row in rows
        if row.kind == "good"
    ]


def versions(model, deliveries):
    """(id, valid_from, tag, is_deleted, total) of each, or None where this does not apply."""
    if model.is_snapshot and (dates := snapshots(model, deliveries)) is None:
        return None
    records = defaultdict(list)
    if model.is_snapshot:
        for date, listed in dates.items():
            for id in records.keys() - {row.values["id"] for row in listed if row.kind != "filtered"}:
                records[id].append(Row("", {"void": True, "rev": 0}, "good", date))
            for row in (row for row in listed if row.kind == "good"):
                records[row.values["id"]].append(row)
    else:
        records = grouped(
            (row for row in in_force(model, deliveries)[0] if row.kind == "good"),
            lambda row: row.values["id"],
        )
    return [(id, *version) for id, rows in records.items() for version in _history(model, rows)]


def _history(model, rows):
    rows = sorted(rows, key=lambda row: (row.since, model.has_versions and row.values["rev"]))
    if model.has_versions and model.kind == "undated dimension":
        rows = [
            row
            for row in rows
            if row.values["rev"] >= max(r.values["rev"] for r in rows if r.since <= row.since)
        ]
    spans, known = [], None
    for since, tied in grouped(rows, lambda row: row.since).items():
        living = [row.values for row in tied if not row.values["void"]]
        is_deleted = tied[-1].values["void"]
        # A member that is created and deleted at one time has the values that it was created with.
        known = living[-1] if living and not (is_deleted and known) else known
        state = (known and known["tag"], is_deleted)
        if not spans or spans[-1][1:] != state:
            spans.append((since if spans else DAWN, *state))
    if known is None:
        return []
    return [
        (*span, known["total"])
        for span in (spans if model.scd == 2 else [(DAWN, known["tag"], spans[-1][2])])
    ]
