"""The order of a series' deliveries, and which of them make one edition."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby

from lateetl_assets.audit.ledger import Receipt
from lateetl_assets.dimensions.time import BEGINNING
from lateetl_assets.model.clock import in_utc
from lateetl_assets.model.feed import Feed

Edition = Sequence[Receipt]


def times_of(feed: Feed, receipts: Iterable[Receipt], *, never_back: bool) -> dict[int, datetime]:
    """The time that each delivery speaks for: the date in its path, or else that of its load."""
    times, latest = {}, BEGINNING
    for each in sorted(receipts, key=lambda each: each.datafeed_key):
        latest = max(latest, each.received_at) if never_back else each.received_at
        times[each.datafeed_key] = in_utc(each.dated, feed.timezone) if each.dated else latest
    # What the model itself lists gives way to whatever a source delivers.
    return times if feed.inline is None else dict.fromkeys(times, BEGINNING)


def in_editions(receipts: Iterable[Receipt], taken_at: Mapping[int, datetime] | None) -> list[Edition]:
    """The editions of each series, in order. Only snapshots are `taken_at` a time."""

    def place(receipt: Receipt) -> tuple[object, ...]:
        when = (taken_at[receipt.datafeed_key], not receipt.is_partial) if taken_at else ()
        return receipt.series, *when, receipt.edition

    ordered = sorted(receipts, key=lambda each: (place(each), each.datafeed_key))
    return [[*parts] for _, parts in groupby(ordered, place)]


def regrouped(files: Sequence[Receipt], overlaps: Collection[tuple[int, int]]) -> list[Edition]:
    """The editions of one date. The last is the snapshot, and those before it are files that it displaced.

    A file takes the place of the one before it at its path. If it has a key in common with another
    part, it starts a new edition.
    """
    parts: list[Receipt] = []
    for file in sorted(files, key=lambda each: each.datafeed_key):
        parts = [each for each in parts if each.home != file.home]
        if any((each.datafeed_key, file.datafeed_key) in overlaps for each in parts):
            parts = []
        parts.append(file)
    displaced = sorted((each for each in files if each not in parts), key=lambda each: each.datafeed_key)
    return [
        *([replace(each, edition=each.datafeed_key, is_partial=True)] for each in displaced),
        [replace(each, edition=parts[0].datafeed_key, is_partial=False) for each in parts],
    ]
