"""One feed's staged deliveries are taken into a table, and each gets its receipt."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.ledger import Ledger, Receipt
from lateetl_assets.dimensions.records import as_records
from lateetl_assets.dimensions.snapshots import Snapshot, add_snapshot
from lateetl_assets.intake.contract import Delivery, Staged
from lateetl_assets.intake.paths import date_in_path
from lateetl_assets.loading.repeats import copies, count_repeats, find_repeats, lineage, without_repeats
from lateetl_assets.loading.storing import Sorted, set_aside, sort_rows, store
from lateetl_assets.model.clock import in_utc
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
    if staged.rows is not None:
        rows = sort_rows(table, staged, execution)
        for key, count in rows.count_by_delivery.items():
            receipts[key].received = count
        reception = _Reception(feed, deliveries, rows, receipts, ledger, execution)
        if isinstance(table, DimensionTable) and table.declared.snapshot:
            reception.take_snapshots(table)
        else:
            reception.take_rows(table)
    return list(receipts.values())


def snapshot_of(dimension: DimensionTable, datafeed_key: int, path: str) -> Snapshot | None:
    if (local_time := date_in_path(path)) is None:
        return None
    return Snapshot(in_utc(local_time, dimension.timezone), datafeed_key)


def stored_snapshots(dimension: DimensionTable, ledger: Ledger) -> dict[int, Snapshot]:
    keys = [each.datafeed_key for each in ledger.receipts(dimension.name, "loaded")]
    return {key: found for key in keys if (found := snapshot_of(dimension, key, ledger.datafeeds[key].path))}


def rejected_among(rows: Sorted, datafeed_key: int) -> Sql:
    if rows.bad is None:
        return where(rows.good, "false")
    return where(rows.bad, "datafeed_key = $key AND NOT _is_filtered", key=datafeed_key)


@dataclass
class _Reception:
    feed: Feed
    deliveries: Sequence[Delivery]
    rows: Sorted
    receipts: dict[int, Receipt]
    ledger: Ledger
    execution: Execution

    def take_rows(self, table: StarTable) -> None:
        if isinstance(table, FactTable) and table.declared.replace_by in ("file", "snapshot"):
            self._refuse_empty_replacements(table)
        copied = copies(table, self._accepted, self.ledger)
        for key in copied:
            self.receipts[key].repeated = self.receipts[key].received
        good = _except(self.rows.good, copied | self._refused)
        bad = _except(self.rows.bad or where(self.rows.good, "false"), copied | self._refused)
        if pairs := lineage(
            table, [each for each in self._accepted if each.datafeed_key not in copied], self.ledger
        ):
            matches = find_repeats(table, good, bad, pairs, self.execution)
            count_repeats(matches, self.receipts, self.execution)
            good, bad = without_repeats(good, matches), without_repeats(bad, matches)
        if self.rows.bad is not None:
            set_aside(table, self.feed, bad, self.execution)
        store(table, self.feed, good, self.execution)

    def take_snapshots(self, dimension: DimensionTable) -> None:
        found = {
            each.datafeed_key: snapshot_of(dimension, each.datafeed_key, each.landed.path)
            for each in self._accepted
        }
        for key in (key for key, snapshot in found.items() if snapshot is None):
            self.receipts[key].refuse("a snapshot needs its date in its path, as in customers/2024-03-01.csv")
        stored = list(stored_snapshots(dimension, self.ledger).values())
        for snapshot in sorted(filter(None, found.values())):
            key = snapshot.datafeed_key
            own = where(self.rows.good, "datafeed_key = $key", key=key)
            records, rejected = (
                as_records(dimension, self.feed, own, self.execution),
                rejected_among(self.rows, key),
            )
            if refusal := add_snapshot(dimension, snapshot, stored, records, rejected, self.execution):
                self.receipts[key].refuse(refusal)
            else:
                stored.append(snapshot)
        if self.rows.bad is not None:
            set_aside(dimension, self.feed, _except(self.rows.bad, self._refused), self.execution)

    @property
    def _refused(self) -> set[int]:
        return {key for key, receipt in self.receipts.items() if receipt.refusal}

    @property
    def _accepted(self) -> list[Delivery]:
        return [each for each in self.deliveries if not self.receipts[each.datafeed_key].refusal]

    def _refuse_empty_replacements(self, fact: FactTable) -> None:
        listing = sql("SELECT DISTINCT datafeed_key FROM $good AS good", good=self.rows.good)
        filled = {key for (key,) in self.execution.engine.rows(listing)}
        successors = {new for _, new in lineage(fact, self._accepted, self.ledger)}
        for key in {each.datafeed_key for each in self._accepted} - filled:
            if key in successors or fact.declared.replace_by == "snapshot":
                self.receipts[key].refuse(
                    "it has no rows that can be loaded, so it would replace every fact with nothing"
                )


def _except(rows: Sql, datafeed_keys: Collection[int]) -> Sql:
    is_listed = is_in("datafeed_key", sorted(datafeed_keys))
    return where(rows, "NOT $is_listed", is_listed=is_listed) if datafeed_keys else rows
