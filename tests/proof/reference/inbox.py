"""Files -> rows in delivery order."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

# Fits no column of numbers.
BAD = "oops"


@dataclass(eq=False)
class Row:
    values: dict
    source: str
    path: str
    # The delivery's number, and the line.
    place: tuple
    received_at: datetime
    # Its path no longer has it.
    is_gone: bool = False
    # Why it no longer counts, whatever comes later: rejected, filtered or discarded.
    fate: str | None = None
    # The references that loaded as -1 under `repair: false`.
    unrepaired: set = field(default_factory=set)


@dataclass
class Delivery:
    number: int
    source: str
    path: str
    # The whole file. A row that its path already had is that same row, with its old place.
    rows: list
    # The values as this file spells them.
    sent: list

    @property
    def new_rows(self):
        return [row for row in self.rows if row.place[0] == self.number]


def date_in(path):
    return datetime.fromisoformat(re.search(r"\d{4}-\d\d-\d\d", path)[0])


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


class Inbox:
    """One table's view of the landing folder."""

    def __init__(self, sources, read=lambda _, values: values, slot=lambda _: None, has_sets=False):
        """Two rows are the same if `read` gives the same for both.

        Rows with the same `slot` take each other's place. They are repeats only while all those that the
        slot last had are still there, in their order or, if they are a set, with no more.
        """
        self.sources, self.read, self.slot, self.has_sets = sources, read, slot, has_sets
        self.deliveries = []
        self._bytes, self._had, self._slots = {}, defaultdict(list), {}

    def receive(self, landing, now):
        """`landing` maps each path to its rows. Gives the deliveries that are new."""
        known = len(self.deliveries)
        for path, rows in sorted(landing.items()):
            source = path.split("/")[0]
            if source in self.sources and rows != self._bytes.get(path):
                self._bytes[path] = rows
                # A row of nothing but separators is a blank line.
                self._deliver(source, path, [row for row in rows if set(row.values()) != {None}], now)
        return self.deliveries[known:]

    def _deliver(self, source, path, rows, now):
        number = len(self.deliveries)
        sent = [Row(values, source, path, (number, line), now) for line, values in enumerate(rows)]
        after = [*map(self.recognised(path, sent).get, sent)]
        self._had[path] += [row for row in after if row in sent]
        for row in self._had[path]:
            row.is_gone = row not in after
        self.deliveries.append(Delivery(number, source, path, after, rows))

    def recognised(self, path, sent):
        """Each row -> the one that it repeats, or itself."""
        loose = [row for row in self._had[path] if self.slot(row) is None]
        had, found = grouped(sorted(loose, key=lambda row: row.is_gone), self.content), {}
        for slot, rows in grouped(sent, lambda row: self.slot(row)).items():
            if slot is None:
                found |= {
                    row: had[self.content(row)].pop(0) if had[self.content(row)] else row for row in rows
                }
            else:
                self._slots[path, slot] = self.repeating(self._slots.get((path, slot), []), rows)
                found |= dict(zip(rows, self._slots[path, slot], strict=True))
        return found

    def repeating(self, old, rows):
        """The rows of one slot, with the old ones in the place of those that repeat them."""
        before, now = [*map(self.content, old)], [*map(self.content, rows)]
        if not self.has_sets:
            return old + rows[len(old) :] if now[: len(old)] == before else rows
        had = grouped(old, self.content)
        return [had[each].pop(0) for each in now] if Counter(before) == Counter(now) else rows

    def content(self, row):
        return tuple(self.read(row.source, row.values).items())
