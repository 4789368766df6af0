"""A member's records -> its versions."""

from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

DAWN, DUSK = datetime(1900, 1, 1), datetime(9999, 12, 31)


@dataclass(frozen=True)
class Record:
    at: datetime
    # A deletion has none, unless the member was created at the same time.
    values: dict | None
    is_stillborn: bool = False

    @property
    def is_deletion(self):
        return self.values is None or self.is_stillborn


def of_type(declared, *scd_types):
    others = {name: column for name, column in declared["columns"].items() if name not in declared["key"]}
    return [name for name, each in others.items() if each.get("scd", 1) in scd_types and name != "is_deleted"]


def versions(declared, timeline):
    """`timeline` holds one record for each time, in order. With only deletions, there are no versions."""
    real = [record.values for record in timeline if record.values]
    if not real:
        return []
    starts = _starts(of_type(declared, 2, 6), timeline)
    ends = [at for at, _ in starts[1:]] + [DUSK]
    shared = _shared(declared, real)
    return [
        {**shared, **own, "valid_from": at if number else DAWN, "valid_to": end, "is_current": end == DUSK}
        for number, ((at, own), end) in enumerate(zip(starts, ends, strict=True))
    ]


def _starts(tracked, timeline):
    if not tracked:
        return [(DAWN, {"is_deleted": timeline[-1].is_deletion})]
    starts, known = [], dict.fromkeys(tracked)
    for record in timeline:
        known = {name: (record.values or known)[name] for name in tracked}
        state = {**known, "is_deleted": record.is_deletion}
        if not starts or state != starts[-1][1]:
            starts.append((record.at, state))
    return starts


def _shared(declared, real):
    """What is the same on every version."""
    first, last = real[0], real[-1]
    shared = {name: first[name] for name in of_type(declared, 0)}
    shared |= {name: last[name] for name in (*declared["key"], *of_type(declared, 1, 3))}
    shared |= {f"{name}_current": last[name] for name in of_type(declared, 6)}
    for name in of_type(declared, 3, 6):
        changes = [None, *(value for value, _ in groupby(values[name] for values in real))]
        shared[f"{name}_previous"] = changes[-2]
    if of_type(declared, 5):
        shared["profile"] = profile(declared, last)
    return shared | {"is_inferred": False}


def profile(declared, values):
    return {name: values[name] for name in of_type(declared, 4, 5)}


def profile_at(declared, timeline, time):
    real = [record for record in timeline if record.values]
    return profile(declared, ([real[0]] + [record for record in real if record.at <= time])[-1].values)
