"""Partial rows -> whole ones. A row's `values` have only the columns that it gives."""

from dataclasses import replace

from tests.proof.reference import history, timelines
from tests.proof.reference.inbox import BAD, date_in, grouped

# Each formula that is drawn, with what it does in Python.
FORMULAS = {
    "shipped - at": lambda row: row["shipped"] and row["at"] and (row["shipped"] - row["at"]).days,
    "coalesce(amount, 0) - paid": lambda row: (
        None if row["paid"] is None else (row["amount"] or 0) - row["paid"]
    ),
    "type1 || type2": lambda row: row["type1"] and row["type2"] and row["type1"] + row["type2"],
}


def is_bad(row):
    is_unsound = BAD in row.values.values() or row.values.get("at", True) is None
    return is_unsound and not row.values.get("is_deleted")


def age(declared, row):
    """An empty version is the oldest. Within a version, sources come as they are listed."""
    rank = [*declared.get("sources", [row.source])].index(row.source)
    return row.values.get("version") or 0, rank, row.place


def whole(declared, rows):
    """The last row's values, with those that it lacks from the rows before it."""
    columns = declared["columns"]
    values = {name: each.get("default") for name, each in columns.items()}
    for row in rows:
        said = {"is_deleted": True} if row.values.get("is_deleted") else row.values
        values |= {name: values_or_default(columns.get(name, {}), value) for name, value in said.items()}
    values |= {name: rows[-1].values.get(name) for name in ("id", "since", "version") if name in columns}
    return values | {
        name: FORMULAS[each["derive"]](values) for name, each in columns.items() if "derive" in each
    }


def values_or_default(column, value):
    return column.get("default") if value is None else value


def versions(declared, rows):
    """Each member's versions."""
    members = grouped((row for row in rows if not is_bad(row)), lambda row: row.values["id"])
    return {key: _versions(declared, own) for key, own in members.items()}


def _versions(declared, rows):
    def time(row):
        return row.values.get("since") or date_in(row.path)

    rows, records, originals = sorted(rows, key=lambda row: (time(row), age(declared, row))), [], []
    for count, row in enumerate(rows, 1):
        # With no effective time, a higher version outranks a later one.
        so_far = (
            rows[:count]
            if "effective_at" in declared
            else sorted(rows[:count], key=lambda each: (each.values["version"], rows.index(each)))
        )
        values = whole(declared, so_far)
        records.append(replace(row, values=values))
        if not values["is_deleted"]:
            is_given = any("type0" in each.values and not each.values.get("is_deleted") for each in so_far)
            originals.append((not is_given, time(row), -count, values["type0"]))
    original = {"type0": min(originals)[-1]} if originals else {}
    return [each | original for each in history.versions(declared, timelines.from_changes(declared, records))]


def states(declared, rows, can_load):
    """(state, whole values) for each row. `can_load` says whether the members that a row names are there."""
    yield from (("rejected", None) for row in rows if is_bad(row))
    for own in grouped(rows, lambda row: row.values["id"]).values():
        own, is_overtaken = sorted(own, key=lambda row: age(declared, row)), False
        for count, row in reversed([*enumerate(own, 1)]):
            if is_bad(row):
                continue
            values = whole(declared, [each for each in own[:count] if not is_bad(each)])
            if count > 1 and _repeats(declared, own[: count - 1], row, values):
                state = "duplicate"
            elif values["is_deleted"]:
                state = "deleted"
            else:
                state = (
                    "superseded"
                    if is_overtaken
                    else "active"
                    if values["at"] and can_load(values)
                    else "queued"
                )
            is_overtaken |= state in ("active", "deleted")
            yield state, values


def _repeats(declared, earlier, row, values):
    last = earlier[-1]
    if is_bad(last) or age(declared, last)[:2] != age(declared, row)[:2]:
        return False
    before = whole(declared, [each for each in earlier if not is_bad(each)])
    return (before["is_deleted"] and values["is_deleted"]) or (
        last.values.keys() == row.values.keys() and before == values
    )
