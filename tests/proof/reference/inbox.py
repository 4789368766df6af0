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
    # Why it no longer counts, whatever comes later: rejected, filtered, discarded or replaced.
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

    def __init__(self, sources, read=lambda _, values: values, sent_with=lambda *_: None, is_log=False):
        """Two rows are the same if `read` gives the same for both.

        `sent_with` names a row's set, if it has one. A set's rows are all new if any comes or goes.
        A log remembers the rows that its path used to have.
        """
        self.sources, self.read, self.sent_with, self.is_log = sources, read, sent_with, is_log
        self.deliveries = []
        self._bytes, self._last = {}, {}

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
        number, before = len(self.deliveries), self._last.get(path, [])
        resent = self._changed_sets(source, [row.values for row in before], rows)
        kept = [row for row in before if self.sent_with(source, row.values) not in resent]
        had, after = grouped(kept, lambda row: self._content(source, row.values)), []
        for line, values in enumerate(rows):
            same = had[self._content(source, values)]
            after.append(same.pop(0) if same else Row(values, source, path, (number, line), now))
        gone = sorted({*before} - {*after}, key=lambda row: row.place)
        for row in gone:
            row.is_gone = True
        self._last[path] = after + gone * self.is_log
        self.deliveries.append(Delivery(number, source, path, after, rows))

    def _changed_sets(self, source, before, after):
        def tally(rows):
            return Counter((self.sent_with(source, each), self._content(source, each)) for each in rows)

        old, new = tally(before), tally(after)
        return {name for name, _ in (old - new) + (new - old)} - {None}

    def _content(self, source, values):
        return tuple(self.read(source, values).items())
