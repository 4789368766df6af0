"""Rows that stop counting because their set, or their file, was sent again without them."""

from collections import defaultdict

from tests.proof.reference.inbox import Row, date_in, grouped

GONE = "gone"


def outlived(fact, rows):
    """Each such row -> the first later edition that lacks it, or GONE."""
    if fact.declared.get("replace_by") in ("file", "snapshot"):
        return {row: GONE for row in rows if row.is_gone}
    if fact.set_columns() is None:
        return {}
    editions, found = _editions(fact, set(rows)), {}
    for row in rows:
        own, grain = _edition(fact, row, row.place[0]), fact.grain(row)
        if lacking := [
            each for each, grains in editions[_set(fact, row)].items() if each > own and grain not in grains
        ]:
            found[row] = min(lacking)
    return found


class Snapshots:
    """A fact's snapshots. Each is compared with the one before it by date, whenever it came."""

    def __init__(self, fact):
        self.fact, self.files = fact, []

    def add(self, delivery, now):
        places = ((delivery.number, line) for line in range(len(delivery.sent)))
        rows = [
            Row(each, delivery.source, delivery.path, place, now)
            for each, place in zip(delivery.sent, places, strict=True)
        ]
        self.files.append((date_in(delivery.path), rows))

    def stored(self):
        """The rows that are no repeats, and the number of all. Of files of one date, the last stands."""
        inbox, stored, slots, loose = self.fact.inbox, [], {}, []
        for _, files in sorted(grouped(self.files, lambda file: file[0]).items()):
            for _, sent in files:
                listed = grouped(sent, lambda row: self.fact.slot(row))
                had = grouped(loose, inbox.content)
                unplaced = [
                    had[inbox.content(row)].pop(0) if had[inbox.content(row)] else row
                    for row in listed.pop(None, ())
                ]
                slots |= {slot: inbox.repeating(slots.get(slot, []), rows) for slot, rows in listed.items()}
                has = {*unplaced, *(row for slot in listed for row in slots[slot])}
                for row in (row for row in sent if row in has):
                    row.is_gone = False
                    stored.append(row)
                loose += [row for row in unplaced if row not in loose]
            slots, loose = {slot: slots[slot] for slot in listed}, unplaced
            for row in stored:
                row.is_gone |= self.fact.slot(row) not in listed
        return sorted(stored, key=lambda row: row.place), sum(len(sent) for _, sent in self.files)


def _editions(fact, placed):
    """Set -> edition -> its grains. A rejected row is not a missing one."""
    editions = defaultdict(lambda: defaultdict(set))
    for delivery in fact.inbox.deliveries:
        sent = {_set(fact, row) for row in delivery.new_rows if row in placed}
        for row in delivery.rows:
            if row in placed and _set(fact, row) in sent:
                editions[_set(fact, row)][_edition(fact, row, delivery.number)].add(fact.grain(row))
    return editions


def _set(fact, row):
    return (row.source, *(row.values[name] for name in fact.set_columns()))


def _edition(fact, row, delivery):
    return (fact.version(row), 0 if "version_at" in fact.declared else delivery)
