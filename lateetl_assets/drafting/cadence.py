"""What a source's next delivery will mean, as far as the files at hand show it."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from enum import Enum, auto

from lateetl_assets.drafting import names
from lateetl_assets.drafting.columns import Column, Profile
from lateetl_assets.drafting.keys import Key, is_unique, overlap

# A file of one day, week or month has no event that is older than this.
_LONGEST_PERIOD = timedelta(days=62)


class Cadence(Enum):
    # One file with no date, which the next export replaces.
    OVERWRITTEN = auto()
    # Each file has what is new or changed.
    INCREMENTS = auto()
    # The files of each date are the whole table.
    EDITIONS = auto()
    # The files of each date have that date's figures, for much the same keys.
    READINGS = auto()


def cadences(keys: Mapping[Profile, Key]) -> dict[Profile, Cadence]:
    """Where one file has months of events, all the files of its date are taken for one whole export.

    If the next files have only what is new, `max_deleted` refuses them. Missed deletions would pass unseen.
    """
    exports = {source.found.dates[0] for source in keys if _has_old_events(source)}

    def is_exported(source: Profile) -> bool:
        return source.count > 0 and len(source.found.dates) == 1 and source.found.dates[0] in exports

    return {
        source: Cadence.EDITIONS if is_exported(source) else _of(source, key) for source, key in keys.items()
    }


def figures(source: Profile, key: Key) -> list[Column]:
    numbers = (each for each in source.columns if each.type.is_number and each not in key)
    return [each for each in numbers if not names.may_refer(each.name)]


def _oldest_events(source: Profile) -> list[datetime]:
    """In the files of each date that has any."""
    found, time, by_turn = source.found, source.own_time, defaultdict(list)
    if not time or source.is_of_things:
        return []
    for key, earliest in time.earliest.items():
        by_turn[found.turn_of(found.paths_by_key[key])].append(earliest)
    return [min(times) for _, times in sorted(by_turn.items())]


def _has_old_events(source: Profile) -> bool:
    dates = source.found.dates
    return len(dates) == 1 and any(dates[0] - oldest > _LONGEST_PERIOD for oldest in _oldest_events(source))


def _is_a_window(source: Profile) -> bool:
    """The last seven days, say, repeat most of their rows too. But those that drop out were not deleted."""
    dates, oldest = source.found.dates, _oldest_events(source)
    return bool(oldest) and oldest[-1] - oldest[0] >= (dates[-1] - dates[0]) / 2


def _of(source: Profile, key: Key) -> Cadence:
    found = source.found
    if len(found.dates) < 2:
        return Cadence.OVERWRITTEN if found.has_fixed_paths and not found.dates else Cadence.INCREMENTS
    if not key:
        # Events with no time of their own can be equal from one day to the next.
        is_resent = source.own_time and overlap(source, source.columns) >= 0.5
        return Cadence.EDITIONS if is_resent else Cadence.INCREMENTS
    same_keys, numbers = overlap(source, key), figures(source, key)
    if not source.own_time and numbers and overlap(source, [*key, *numbers]) < same_keys / 2:
        return Cadence.READINGS
    if same_keys >= 0.5 and is_unique(source, key, within="_turn") and not _is_a_window(source):
        return Cadence.EDITIONS
    return Cadence.INCREMENTS
