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
    return date_in(row.path) if default == "path" else default or row.received_at


def said(declared, row):
    """What a row says about its member, apart from when. A deletion says nothing."""
    if row.values.get("is_deleted"):
        return None
    return {name: value for name, value in row.values.items() if name not in ("since", "is_deleted")}


def from_changes(declared, rows):
    """One member's rows, in delivery order. Of two with the same time, the later stands."""
    standing = {time_of(declared, row): row for row in rows}
    records = [
        Record(at, said(declared, row) and _shown(declared, row)) for at, row in sorted(standing.items())
    ]
    return list(_with_ends(declared, records)) if "ends_at" in declared else records


def _shown(declared, row):
    has_default = "default" in declared["columns"].get("since", {})
    return row.values | {"since": time_of(declared, row)} if has_default else row.values


def _with_ends(declared, records):
    tick = TICKS[declared["columns"][declared["ends_at"]]["type"]]
    for record, following in zip(records, [*records[1:], None], strict=False):
        yield record
        end = record.values and record.values[declared["ends_at"]]
        if end and end < datetime(9999, 1, 1):
            deleted_at = max(end, record.at + tick)
            if following is None or following.at > max(end + tick, deleted_at):
                yield Record(deleted_at, None)


def replaces(declared, dated, undated, rows, same):
    """Whether a newly seen record gives an undated one its real date."""
    low, high = sorted([time_of(declared, dated), time_of(declared, undated)])
    between = [row for row in rows if low < time_of(declared, row) < high]
    return all(same(row, undated) for row in (dated, *between))


def from_snapshots(deliveries, key_of):
    """Every member's records. Of two files with the same date, the later stands."""
    members = {}
    for file in sorted(deliveries, key=lambda delivery: date_in(delivery.path)):
        at, listed = date_in(file.path), grouped(file.rows, lambda row: key_of(row.values))
        for key in {*members, *listed}:
            if good := [row.values for row in listed.get(key, ()) if not row.fate]:
                members.setdefault(key, {})[at] = Record(at, good[-1])
            elif key not in listed:
                members[key][at] = Record(at, None)
    return {key: list(records.values()) for key, records in members.items()}
