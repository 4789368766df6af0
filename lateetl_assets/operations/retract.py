"""Taking back a wrong delivery, as if it had never come."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from lateetl_assets.audit.execution import Execution, Run
from lateetl_assets.audit.expectations import forget_outcomes
from lateetl_assets.audit.ledger import DeliveryRow, Ledger, Receipt
from lateetl_assets.errors import UsageError
from lateetl_assets.loading.results import LoadResult
from lateetl_assets.loading.revision import Revision
from lateetl_assets.loading.stores import store_of
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import StarTable
from lateetl_assets.operations.amending import Amendment, amend
from lateetl_assets.operations.leftovers import drop_unused_profiles, retire_unused_inferred
from lateetl_assets.operations.loader import Loader, loader_for
from lateetl_assets.warehouse.opening import open_warehouse

_DELIVERIES_LISTED = 10


def retract(
    star: Star, *paths: str, delivery: int | None = None, every: bool = False, run: Run | None = None
) -> LoadResult:
    """If a path had several deliveries, `delivery` gives the datafeed key of one, or `every` takes all."""
    if not paths:
        raise UsageError("name the path of the delivery to take back")
    with open_warehouse(star) as warehouse:
        loader = loader_for(warehouse, run or Run("retract"))
        found = {path: _deliveries(star, path, loader.ledger) for path in paths}
        keys = {key for path, own in found.items() for key in _chosen(own, path, delivery, every)}
        return take_back(loader, keys)


def take_back(loader: Loader, keys: Collection[int]) -> LoadResult:
    ledger = loader.ledger
    amendments: dict[str, Amendment] = {
        table.name: partial(_retract, table, own, ledger)
        for table in loader.warehouse.star.tables.values()
        if (own := [each for each in ledger.receipts(table.name, "loaded") if each.datafeed_key in keys])
    }
    return amend(loader, amendments, partial(_clean_up, loader, amendments))


def _deliveries(star: Star, path: str, ledger: Ledger) -> list[DeliveryRow]:
    def having(status: str) -> list[DeliveryRow]:
        return [ledger.datafeeds[key] for key in sorted(_keys_having(status, star, ledger))]

    spellings = _spellings(star, path)
    if found := [each for each in having("loaded") if each.path in spellings]:
        return found
    for status in ("retracted", "refused"):
        if any(each.path in spellings for each in having(status)):
            raise UsageError(f"{path} was {status}, so the warehouse holds nothing from it")
    nearest = get_close_matches(path, [each.path for each in having("loaded")], n=1)
    hint = f"Did you mean {nearest[0]}?" if nearest else "dim_datafeed lists the paths"
    raise UsageError(f"nothing was loaded from {path!r}. {hint}")


def _keys_having(status: str, star: Star, ledger: Ledger) -> set[int]:
    return {each.datafeed_key for name in star.tables for each in ledger.receipts(name, status)}


def _spellings(star: Star, path: str) -> set[str]:
    """The path may be relative to the landing folder, or be the file's as the shell completes it."""
    files = (Path(path).absolute(), Path(path).resolve(), star.folder / path)
    landed = (file.relative_to(star.landing) for file in files if file.is_relative_to(star.landing))
    return {path, *(each.as_posix() for each in landed)}


def _chosen(deliveries: Sequence[DeliveryRow], path: str, key: int | None, every: bool) -> set[int]:
    """A file that is overwritten each night may hold years of history, so all of it is never the default."""
    keys = {each.key for each in deliveries}
    # Two sources that read the same file each have a delivery of it.
    sources, checksums = {each.source for each in deliveries}, {each.checksum for each in deliveries}
    is_one_file = len(checksums) == 1 and len(sources) == len(keys)
    if key is None and (every or is_one_file):
        return keys
    if key in keys and not every:
        return keys & {key}
    listed = "".join(
        f"\n  --delivery {each.key}: received {each.received_at:%Y-%m-%d %H:%M:%S}, size {each.size:,}"
        for each in deliveries[-_DELIVERIES_LISTED:]
    )
    raise UsageError(
        f"choose one delivery of {path}, of the {len(keys):,} that it has, or give --all{listed}"
    )


def _retract(table: StarTable, receipts: Sequence[Receipt], ledger: Ledger, execution: Execution) -> None:
    feeds = {feed.source_name: feed for feed in table.feeds}
    for source in dict.fromkeys(each.source for each in receipts):
        # Its rows stay when a source leaves the model.
        feed = feeds.get(source) or replace(table.feeds[-1], source_name=source)
        leaving = [each for each in receipts if each.source == source]
        Revision(store_of(table, execution), feed, ledger, leaving=leaving).carry_out()
        execution.table_state.bookmarks.pop(source, None)
    forget_outcomes([each.datafeed_key for each in receipts], execution)
    _rebuild_lines(table, execution)


def _rebuild_lines(header: StarTable, execution: Execution) -> None:
    """Lines find the headers that were written since they last loaded, but not those that have gone."""
    for fact in execution.warehouse.star.facts.values():
        if fact.header and fact.header.target is header:
            execution.state.put(fact.name, replace(execution.state.of(fact.name), needs_rebuild=True))


def _clean_up(loader: Loader, amended: Collection[str]) -> None:
    warehouse = loader.warehouse
    retracted = _keys_having("retracted", warehouse.star, loader.ledger)
    for dimension in warehouse.star.dimensions.values():
        retire_unused_inferred(dimension, retracted, warehouse)
        if dimension.name in amended:
            drop_unused_profiles(dimension, warehouse)
