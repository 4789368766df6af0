"""One feed's staged deliveries are taken into a table, and each gets its receipt."""

from collections.abc import Sequence
from datetime import UTC
from zoneinfo import ZoneInfo

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.ledger import Ledger, Receipt
from lateetl_assets.dimensions.records import as_records
from lateetl_assets.dimensions.snapshots import Snapshot, add_snapshot
from lateetl_assets.intake.contract import Delivery, Staged
from lateetl_assets.intake.landing import date_in_path
from lateetl_assets.loading.repeats import copies, count_repeats, find_repeats, lineage, without_repeats
from lateetl_assets.loading.storing import Sorted, set_aside, sort_rows, store
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.tables import DimensionTable, FactTable, StarTable
from lateetl_assets.warehouse.relations import is_in, where
from lateetl_assets.warehouse.sql import Sql, sql


def receive(
    table: StarTable,
    feed: Feed,
    deliveries: Sequence[Delivery],
    staged: Staged,
    ledger: Ledger,
    execution: Execution,
) -> list[Receipt]:
    receipts = {
        each.datafeed_key: Receipt(table.name, each.datafeed_key, execution.key) for each in deliveries
    }
    for key, reason in staged.refusals.items():
        receipts[key].refuse(reason)
    readable = [each for each in deliveries if each.datafeed_key not in staged.refusals]
    rows = sort_rows(table, staged, execution) if staged.rows is not None else None
    for key, count in rows.count_by_delivery.items() if rows else ():
        receipts[key].received = count
    if rows and isinstance(table, DimensionTable) and table.declared.snapshot:
        _receive_snapshots(table, feed, readable, rows, receipts, ledger, execution)
    elif rows:
        _receive_rows(table, feed, readable, rows, receipts, ledger, execution)
    return list(receipts.values())


def snapshot_of(dimension: DimensionTable, datafeed_key: int, path: str) -> Snapshot | None:
    if (local_time := date_in_path(path)) is None:
        return None
    taken_at = local_time.replace(tzinfo=ZoneInfo(dimension.timezone)).astimezone(UTC)
    return Snapshot(taken_at.replace(tzinfo=None), datafeed_key)


def stored_snapshots(dimension: DimensionTable, ledger: Ledger) -> dict[int, Snapshot]:
    keys = [each.datafeed_key for each in ledger.receipts(dimension.name, "loaded")]
    return {key: found for key in keys if (found := snapshot_of(dimension, key, ledger.datafeeds[key].path))}


def rejected_among(rows: Sorted, datafeed_key: int) -> Sql:
    if rows.bad is None:
        return where(rows.good, "false")
    return where(rows.bad, "datafeed_key = $key AND NOT _is_filtered", key=datafeed_key)


def _receive_rows(
    table: StarTable,
    feed: Feed,
    deliveries: Sequence[Delivery],
    rows: Sorted,
    receipts: dict[int, Receipt],
    ledger: Ledger,
    execution: Execution,
) -> None:
    if isinstance(table, FactTable):
        _refuse_empty_replacements(table, deliveries, rows, receipts, ledger, execution)
    copied = copies(table, deliveries, ledger)
    for key in copied:
        receipts[key].repeated = receipts[key].received
    skipped = copied | {key for key, receipt in receipts.items() if receipt.refusal}
    good, bad = (_except(each, skipped) for each in (rows.good, rows.bad or where(rows.good, "false")))
    if pairs := lineage(table, [each for each in deliveries if each.datafeed_key not in skipped], ledger):
        matches = find_repeats(table, good, bad, pairs, execution)
        count_repeats(matches, receipts, execution)
        good, bad = without_repeats(good, matches), without_repeats(bad, matches)
    if rows.bad is not None:
        set_aside(table, feed, bad, execution)
    store(table, feed, good, execution)


def _except(rows: Sql, datafeed_keys: set[int]) -> Sql:
    is_listed = is_in("datafeed_key", sorted(datafeed_keys))
    return where(rows, "NOT $is_listed", is_listed=is_listed) if datafeed_keys else rows


def _refuse_empty_replacements(
    fact: FactTable,
    deliveries: Sequence[Delivery],
    rows: Sorted,
    receipts: dict[int, Receipt],
    ledger: Ledger,
    execution: Execution,
) -> None:
    if fact.declared.replace_by not in ("file", "snapshot"):
        return
    filled = {
        key
        for (key,) in execution.engine.rows(
            sql("SELECT DISTINCT datafeed_key FROM $good AS good", good=rows.good)
        )
    }
    successors = {new for _, new in lineage(fact, deliveries, ledger)}
    for key in {each.datafeed_key for each in deliveries} - filled:
        if key in successors or fact.declared.replace_by == "snapshot":
            receipts[key].refuse(
                "it has no rows that can be loaded, so it would replace every fact with nothing"
            )


def _receive_snapshots(
    dimension: DimensionTable,
    feed: Feed,
    deliveries: Sequence[Delivery],
    rows: Sorted,
    receipts: dict[int, Receipt],
    ledger: Ledger,
    execution: Execution,
) -> None:
    found = {
        each.datafeed_key: snapshot_of(dimension, each.datafeed_key, each.landed.path) for each in deliveries
    }
    for key in (key for key, snapshot in found.items() if snapshot is None):
        receipts[key].refuse("a snapshot needs its date in its path, as in customers/2024-03-01.csv")
    stored = list(stored_snapshots(dimension, ledger).values())
    for snapshot in sorted(filter(None, found.values())):
        key = snapshot.datafeed_key
        records = as_records(dimension, feed, where(rows.good, "datafeed_key = $key", key=key), execution)
        if refusal := add_snapshot(
            dimension, snapshot, stored, records, rejected_among(rows, key), execution
        ):
            receipts[key].refuse(refusal)
        else:
            stored.append(snapshot)
    if rows.bad is not None:
        refused = {key for key, receipt in receipts.items() if receipt.refusal}
        set_aside(dimension, feed, _except(rows.bad, refused), execution)
