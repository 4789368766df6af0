"""Taking back a wrong delivery, as if it had never come."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from lateetl_assets.audit.execution import Execution, Run
from lateetl_assets.audit.ledger import Datafeed, Ledger
from lateetl_assets.errors import LateEtlError, UsageError
from lateetl_assets.intake.contract import Delivery, Staged
from lateetl_assets.loading.receiving import receive
from lateetl_assets.loading.repeats import is_log
from lateetl_assets.loading.results import LoadResult
from lateetl_assets.loading.screen import Screen
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import StarTable
from lateetl_assets.operations.amending import Amendment, amend
from lateetl_assets.operations.leftovers import drop_unused_profiles, retire_unused_inferred
from lateetl_assets.operations.loader import Loader, loader_for
from lateetl_assets.operations.withdrawal import Withdrawal, heir_of, later_deliveries
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.sql import Value

Restaged = tuple[Feed, Delivery, Staged]

_DELIVERIES_LISTED = 10


def retract(
    star: Star, path: str, *, delivery: int | None = None, every: bool = False, run: Run | None = None
) -> LoadResult:
    """If a path had several deliveries, `delivery` gives the datafeed key of one, or `every` takes all."""
    with open_warehouse(star) as warehouse, ExitStack() as stack:
        loader = loader_for(warehouse, run or Run("retract"))
        keys = _chosen(_deliveries(star, path, loader.ledger), path, delivery, every)
        amendments: dict[str, Amendment] = {}
        doubts: dict[str, list[str]] = {}
        for table in star.tables.values():
            loaded = {each.datafeed_key for each in loader.ledger.receipts(table.name, "loaded")}
            if own := sorted(keys & loaded):
                restaged = list(_restaged(table, own, loader, stack))
                amendments[table.name] = partial(_retract, table, own, restaged, loader.ledger)
                doubts[table.name] = list(_doubts(table, own, loader.ledger))
        result = amend(loader, amendments, partial(_clean_up, loader, amendments))
        for name, warnings in doubts.items():
            result.tables[name].warnings += warnings
        return result


def _deliveries(star: Star, path: str, ledger: Ledger) -> list[Datafeed]:
    def having(status: str) -> list[Datafeed]:
        keys = {each.datafeed_key for name in star.tables for each in ledger.receipts(name, status)}
        return [ledger.datafeeds[key] for key in sorted(keys)]

    spellings = _spellings(star, path)
    if found := [each for each in having("loaded") if each.path in spellings]:
        return found
    for status in ("retracted", "refused"):
        if any(each.path in spellings for each in having(status)):
            raise UsageError(f"{path} was {status}, so the warehouse holds nothing from it")
    nearest = get_close_matches(path, [each.path for each in having("loaded")], n=1)
    hint = f"Did you mean {nearest[0]}?" if nearest else "dim_datafeed lists the paths"
    raise UsageError(f"nothing was loaded from {path!r}. {hint}")


def _spellings(star: Star, path: str) -> set[str]:
    """The path may be relative to the landing folder, or be the file's as the shell completes it."""
    files = (Path(path).absolute(), Path(path).resolve(), star.folder / path)
    landed = (file.relative_to(star.landing) for file in files if file.is_relative_to(star.landing))
    return {path, *(each.as_posix() for each in landed)}


def _chosen(deliveries: Sequence[Datafeed], path: str, key: int | None, every: bool) -> set[int]:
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


def _restaged(table: StarTable, keys: Sequence[int], loader: Loader, stack: ExitStack) -> Iterator[Restaged]:
    """A log does not record which rows a later file repeated, so that file has to tell."""
    for datafeed in _leaning_on(table, keys, loader.ledger) if is_log(table) else ():
        feed = next(each for each in table.feeds if each.source_name == datafeed.source)
        landed = next((each for each in loader.intake.offered(feed) if each.path == datafeed.path), None)
        if landed is None or loader.intake.checksum(feed, landed) != datafeed.checksum:
            raise LateEtlError(
                f"nothing was changed, because {datafeed.path} may repeat rows of this delivery, and is "
                "no longer as it was loaded. Put it back, or load it as it is now, and retract again"
            )
        delivery = Delivery(datafeed.key, landed, datafeed.checksum)
        screen = Screen(table, loader.ledger, loader.execution(table), stack)
        feed = screen.prepare(feed)
        staged = stack.enter_context(loader.intake.stage(feed, [delivery]))
        yield feed, delivery, screen.apply(feed, staged, [datafeed.key])


def _leaning_on(table: StarTable, keys: Sequence[int], ledger: Ledger) -> list[Datafeed]:
    """The latest delivery of each path that may have repeated these deliveries' rows."""
    later = [
        each
        for each in ledger.receipts(table.name, "loaded")
        if each.datafeed_key > min(keys) and each.datafeed_key not in keys
    ]
    related = [ledger.datafeeds[key] for key in keys]
    paths, checksums = {each.path for each in related}, {each.checksum for each in related}
    latest: dict[str, Datafeed] = {}
    for receipt in later:
        datafeed = ledger.datafeeds[receipt.datafeed_key]
        if datafeed.path in latest or (
            receipt.repeated and (datafeed.path in paths or datafeed.checksum in checksums)
        ):
            latest[datafeed.path] = datafeed
            checksums.add(datafeed.checksum)
    return sorted(latest.values(), key=lambda each: each.key)


def _doubts(table: StarTable, keys: Sequence[int], ledger: Ledger) -> Iterator[str]:
    """An overwritten file of a log cannot be read again, and may have repeated only some of the rows."""
    for key in (key for key in keys if is_log(table) and not heir_of(table, key, ledger)):
        later = [each for each in later_deliveries(table, key, ledger) if each.datafeed_key not in keys]
        if unsure := [each for each in later[:-1] if each.repeated and each.gone < later[-1].gone]:
            yield (
                f"delivery {unsure[0].datafeed_key} of {ledger.datafeeds[key].path} may have repeated "
                "rows that the file no longer has, and those went too. Deliver them again if they are right"
            )


def _retract(
    table: StarTable, keys: Sequence[int], restaged: Sequence[Restaged], ledger: Ledger, execution: Execution
) -> list[Value]:
    also: list[Value] = []
    for key in reversed(keys):
        also += Withdrawal(table, key, ledger, execution).carry_out()
        receipt = next(each for each in ledger.receipts(table.name, "loaded") if each.datafeed_key == key)
        ledger.write_receipts(table.name, [replace(receipt, status="retracted", audit_key=execution.key)])
    for _, delivery, _ in restaged:
        also += Withdrawal(table, delivery.datafeed_key, ledger, execution).carry_out()
        ledger.write_receipts(table.name, [], withdrawn=[delivery.datafeed_key])
    for feed, delivery, staged in restaged:
        [receipt] = receive(table, feed, [delivery], staged, ledger, execution)
        if receipt.refusal:
            raise LateEtlError(f"{delivery.landed.path} cannot be read again: {receipt.refusal}")
        ledger.write_receipts(table.name, [receipt])
        execution.counts["rows_replayed"] += receipt.received
    _rebuild_lines(table, execution)
    return also


def _rebuild_lines(header: StarTable, execution: Execution) -> None:
    """Lines find the headers that were written since they last loaded, but not those that have gone."""
    for fact in execution.warehouse.star.facts.values():
        if fact.header and fact.header.target is header:
            execution.state.put(fact.name, replace(execution.state.of(fact.name), needs_rebuild=True))


def _clean_up(loader: Loader, amended: Collection[str]) -> None:
    warehouse, ledger = loader.warehouse, loader.ledger
    retracted = {
        each.datafeed_key for name in warehouse.star.tables for each in ledger.receipts(name, "retracted")
    }
    for dimension in warehouse.star.dimensions.values():
        retire_unused_inferred(dimension, retracted, warehouse)
        if dimension.name in amended:
            drop_unused_profiles(dimension, warehouse)
