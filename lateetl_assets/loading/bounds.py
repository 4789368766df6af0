"""Bounds that are learned, from a table's example file or from its earlier loads."""

from dataclasses import replace
from datetime import UTC, datetime
from glob import escape
from math import ceil
from statistics import quantiles

from lateetl_assets.audit.ledger import Ledger
from lateetl_assets.errors import ModelError
from lateetl_assets.intake.contract import Delivery
from lateetl_assets.intake.intake import Intake
from lateetl_assets.model.column import Bounds, Scalar
from lateetl_assets.model.feed import Feed, FeedField
from lateetl_assets.model.tables import StarTable
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import is_in, where
from lateetl_assets.warehouse.sql import render, sql, template

# Norms are silent until a column has this many values.
MIN_HISTORY = 100
# They come from the latest deliveries: this many, or as many more as it takes to fill the sample.
_RECENT_DELIVERIES = 30
_SAMPLE_ROWS = 20_000
# The middle nine tenths of the values, widened on each side by this many times their range.
_MARGIN = 3


def with_learned_bounds(table: StarTable, feed: Feed, ledger: Ledger, warehouse: Warehouse) -> Feed:
    learned: dict[str, Bounds | None] = {}
    if names := [field.name for field in feed.fields if field.bounds == "profile"]:
        learned |= zip(names, _from_profile(table, feed, names, warehouse), strict=True)
    if names := [field.name for field in feed.fields if field.bounds == "norms"]:
        learned |= zip(names, _from_history(table, feed, names, ledger, warehouse), strict=True)
    return replace(feed, fields=tuple(replace(f, bounds=learned.get(f.name, f.bounds)) for f in feed.fields))


def norms(values: list[float]) -> Bounds | None:
    """Up to a twentieth of the history may be wild at either end without moving them.

    >>> norms([*range(101)]), norms([*range(100), 10**9]), norms([1, 2, 3]), norms([7] * 500)
    ((-265.0, 365.0), (-265.0, 365.0), None, None)
    """
    if len(values) < MIN_HISTORY:
        return None
    low, *_, high = quantiles(values, n=20, method="inclusive")
    margin = _MARGIN * (high - low)
    # A column that hardly ever varies gives no scale by which a change could be called large.
    return (low - margin, high + margin) if margin else None


def _from_history(
    table: StarTable, feed: Feed, names: list[str], ledger: Ledger, warehouse: Warehouse
) -> list[Bounds | None]:
    keys: list[int] = []
    rows = 0
    for receipt in reversed(ledger.receipts(table.name, "loaded")):
        if len(keys) >= _RECENT_DELIVERIES and rows >= _SAMPLE_ROWS:
            break
        if receipt.source == feed.source_name:
            keys.append(receipt.datafeed_key)
            rows += receipt.received - receipt.repeated
    if rows < MIN_HISTORY:
        return [None] * len(names)
    is_own = is_in("datafeed_key", keys)
    recent = where(table.stored, "datafeed_key >= $first AND $is_own", first=min(keys), is_own=is_own)
    query = template(
        "loading/bounds_sample", rows=recent, column=names, share=ceil(10_007 * _SAMPLE_ROWS / rows)
    )
    sample = warehouse.engine.rows(query)
    return [norms([row[n] for row in sample if row[n] is not None]) for n in range(len(names))]


def _from_profile(table: StarTable, feed: Feed, names: list[str], warehouse: Warehouse) -> list[Bounds]:
    """The lowest and highest values in the example file, which is read as a delivery would be."""
    assert table.declared.profile is not None
    file = warehouse.star.folder / table.declared.profile.expanduser()
    if not file.is_file():
        raise ModelError(f"the profile {file} is not a file")
    lenient = replace(
        feed,
        source=feed.source.model_copy(update={"table": None, "query": None, "files": (escape(file.name),)}),
        fields=tuple(_for_profile(field, names) for field in feed.fields),
        deleted=None,
        filter=None,
        adjusted=None,
        values=None,
        expectations=(),
    )
    intake = Intake(warehouse.engine, str(file.parent))
    with intake.stage(lenient, [Delivery(0, landed, "") for landed in intake.offered(lenient)]) as staged:
        if staged.rows is None:
            raise ModelError(f"the profile {file} cannot be used: {staged.refusals.get(0, 'it has no rows')}")
        extremes = sql("SELECT min($name), max($name) FROM $rows AS example", name=names, rows=staged.rows)
        [found] = warehouse.engine.local.execute(render(extremes)).fetchall()
    if empty := [name for name, low in zip(names, found, strict=False) if low is None]:
        raise ModelError(f"the profile {file} has no value of {empty[0]} that fits its type")
    return list(zip(map(_zoned, found[: len(names)]), map(_zoned, found[len(names) :]), strict=True))


def _for_profile(field: FeedField, names: list[str]) -> FeedField:
    """The example needs only the columns that take their bounds from it."""
    return replace(field, optional=field.name not in names, default=None, when_empty=None, bounds=None)


def _zoned(value: Scalar) -> Scalar:
    return value.replace(tzinfo=UTC) if isinstance(value, datetime) else value
