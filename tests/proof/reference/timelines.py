"""A dimension's rows -> each member's records, one for each time."""

from datetime import datetime, timedelta

from tests.proof.reference.history import Record
from tests.proof.reference.inbox import date_in, grouped

TICKS = {"date": timedelta(days=1), "timestamp": timedelta(seconds=1)}


def is_undated(declared, row):
    return row.values.get(declared.get("effective_at")) is None


def time_of(declared, row):
    if not is_undated(declared, row):
        return row.values[declared["effective_at"]]
    default = declared["columns"].get(declared.get("effective_at"), {}).get("default")
    return date_in(row.path) if default in ("path", None) else default


def said(declared, row):
    """What a row says about its member, apart from when. A deletion says nothing."""
    if row.values.get("is_deleted"):
        return None
    return {name: value for name, value in row.values.items() if name not in ("since", "is_deleted")}


def from_changes(declared, rows):
    """One member's rows, in delivery order. Of two with the same time, the later stands."""
    tied = grouped(rows, lambda row: time_of(declared, row))
    records = standing(
        {at: [said(declared, row) and _shown(declared, row) for row in tied[at]] for at in tied}
    )
    return list(_with_ends(declared, records)) if "ends_at" in declared else records


def _shown(declared, row):
    has_default = "default" in declared["columns"].get("since", {})
    return row.values | {"since": time_of(declared, row)} if has_default else row.values


def _with_ends(declared, records):
    tick = TICKS[declared["columns"][declared["ends_at"]]["type"]]
    for record, following in zip(records, [*records[1:], None], strict=False):
        yield record
        end = not record.is_deletion and record.values[declared["ends_at"]]
        if end and end < datetime(9999, 1, 1):
            deleted_at = max(end, record.at + tick)
            if following is None or following.at > max(end + tick, deleted_at):
                yield Record(deleted_at, None)


def standing(said_by_time):
    """A member that is created and deleted at one time is a deleted member."""
    records, has_lived = [], False
    for at, sayings in sorted(said_by_time.items()):
        living = [each for each in sayings if each]
        is_stillborn = bool(living) and not (sayings[-1] or has_lived)
        records.append(Record(at, living[-1] if is_stillborn else sayings[-1], is_stillborn))
        has_lived |= bool(living)
    return records


def replaces(declared, dated, undated, rows, same):
    """Whether a record that had not been seen before the undated one gives it its real date."""
    time, delivery = time_of(declared, dated), dated.place[0]
    equal = [
        row
        for row in rows
        if not is_undated(declared, row) and time_of(declared, row) == time and same(row, dated)
    ]
    low, high = sorted([time, time_of(declared, undated)])
    between = [row for row in rows if low < time_of(declared, row) < high and row.place[0] <= delivery]
    is_new = min(row.place[0] for row in equal) == delivery >= undated.place[0]
    return is_new and all(same(row, undated) for row in (dated, *between))


def from_snapshots(deliveries, key_of):
    """Every member's records. Of files with the same date, only the last deletes what it lacks."""
    members = {}
    for at, files in sorted(grouped(deliveries, lambda delivery: date_in(delivery.path)).items()):
        for row in (row for file in files for row in file.rows if not row.fate):
            members.setdefault(key_of(row.values), {}).setdefault(at, []).append(row.values)
        for key in members.keys() - {key_of(row.values) for row in files[-1].rows}:
            members[key].setdefault(at, []).append(None)
    return {key: standing(each) for key, each in members.items()}
