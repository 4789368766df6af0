"""Rows that stop counting because their set, or their file, was sent again without them."""

from collections import defaultdict

GONE = "gone"


def outlived(fact, rows):
    """Each such row -> the first later edition that lacks it, or GONE."""
    if fact.declared.get("replace_by") == "file":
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
