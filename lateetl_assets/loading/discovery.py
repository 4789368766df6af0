"""Which of the things that a table's sources offer are new to it, and what each follows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.ledger import SNAPSHOTS, DeliveryRow, Ledger, Receipt
from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.contract import Delivery, Fingerprint, Landed
from lateetl_assets.intake.intake import Intake
from lateetl_assets.intake.sources.cursor import Visit
from lateetl_assets.loading.moved_files import Whereabouts
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.paths import date_in_path
from lateetl_assets.model.tables import StarTable

# Decides whether a file is taken now. One that is not is left for a later load.
Accept = Callable[[Feed, Landed], bool]
# DuckDB frees what it took to compare snapshots only when it commits. So they are taken this much at a time.
SNAPSHOT_BYTES = 16 << 20


class Inbox:
    def __init__(
        self, table: StarTable, ledger: Ledger, intake: Intake, execution: Execution, accept: Accept
    ) -> None:
        self._table, self._ledger, self._intake, self._execution = table, ledger, intake, execution
        self._highest_key = max(ledger.datafeeds, default=0)
        # The rows of dim_datafeed and the receipts that change although nothing is loaded, or are new.
        self.datafeeds: dict[int, DeliveryRow] = {}
        self.refreshed: dict[int, Receipt] = {}
        # Each new delivery's receipt, with nothing counted yet.
        self.receipts: dict[int, Receipt] = {}
        self.bookmarks: dict[int, dict[str, object]] = {}
        self.unreadable: dict[int, str] = {}
        self.left_for_later: set[str] = set()
        # The paths that were looked at, and whether further snapshots wait for the next transaction.
        self.examined: set[str] = set()
        self.has_more = False
        self.deliveries = [(feed, new) for feed in table.feeds if (new := self._new_deliveries(feed, accept))]

    def refuse(self, paths: set[str], reason: str) -> None:
        offered = (each for _, deliveries in self.deliveries for each in deliveries)
        self.unreadable |= {each.datafeed_key: reason for each in offered if each.landed.path in paths}

    def _new_deliveries(self, feed: Feed, accept: Accept) -> list[Delivery]:
        run, bookmark = self._execution.run, self._execution.table_state.bookmarks.get(feed.source_name)
        listed = self._intake.offered(feed, Visit(run.now, bookmark, run.reconcile))
        taken = self._ledger.receipts(self._table.name, "loaded", "retracted")
        own = [each for each in taken if each.source == feed.source_name]
        unseen = self._unseen(listed, own, taken[-1] if taken else None)
        accepted = [each for each in unseen if accept(feed, each)]
        due = _earliest(accepted, feed) if self._table.is_snapshot else accepted
        self.has_more |= len(due) < len(accepted)
        self.examined |= {each.path for each in due}
        self.left_for_later |= {each.path for each in unseen} - {each.path for each in due}
        if not due:
            return []
        files = Whereabouts(self._ledger, feed, own, listed, unseen, follows_growth=self._table.is_log)
        prints, faults = {}, {}
        for landed in due:
            try:
                prints[landed] = self._intake.fingerprint(feed, landed, files.sizes_for(landed))
            except Refusal as refusal:
                prints[landed], faults[landed] = Fingerprint("", "", 0), str(refusal)
        self.datafeeds |= files.follow_moves(prints)
        self.refreshed |= files.rehome()
        deliveries = [each for landed in due if (each := self._delivery(feed, landed, prints[landed], files))]
        self.unreadable |= {
            each.datafeed_key: faults[each.landed] for each in deliveries if each.landed in faults
        }
        return deliveries

    def _unseen(self, listed: Sequence[Landed], own: Sequence[Receipt], last: Receipt | None) -> list[Landed]:
        """What is no file can be as it once was, and is then delivered again."""
        latest = {each.home: each for each in own if not each.is_frame or each is last}
        seen = set()
        for receipt in own:
            file = self._ledger.datafeeds[receipt.datafeed_key]
            if receipt.stamp != file.checksum or receipt is latest.get(receipt.home):
                seen.add((file.path, file.size, file.modified_at, receipt.stamp))
        return [each for each in listed if (each.path, each.size, each.modified_at, each.stamp) not in seen]

    def _delivery(self, feed: Feed, landed: Landed, mark: Fingerprint, files: Whereabouts) -> Delivery | None:
        about = (landed.path, landed.size, landed.modified_at, mark.checksum)
        file, receipt = files.same_as(landed, mark)
        if file is None:
            self._highest_key += 1
            run = self._execution.run
            file = self.datafeeds[self._highest_key] = DeliveryRow(
                self._highest_key, landed.source, *about, run.now, run.id
            )
        elif (now := DeliveryRow(file.key, file.source, *about, file.received_at, file.run_id)) != file:
            self.datafeeds[file.key] = now
        is_new = receipt is None and not files.is_retracted(file)
        receipt = receipt or self._receipt(feed, file, mark, files)
        receipt = replace(receipt, content=mark.content, content_size=mark.size, stamp=landed.stamp)
        if mark.bookmark:
            self.bookmarks[file.key] = mark.bookmark
        if not is_new:
            self.refreshed[file.key] = (
                replace(receipt, status="retracted") if files.is_retracted(file) else receipt
            )
            return None
        self.receipts[file.key] = receipt
        return Delivery(file.key, landed, mark.checksum)

    def _receipt(self, feed: Feed, file: DeliveryRow, mark: Fingerprint, files: Whereabouts) -> Receipt:
        table, path = self._table, self.datafeeds.get(file.key, file).path
        is_alone = mark.kind == "frame" and not table.is_replaced_by_file
        earlier = [] if is_alone else files.at_home(path)
        series = SNAPSHOTS if table.is_snapshot else earlier[-1].series if earlier else file.key
        extended = (each for each in reversed(earlier) if mark.extends(each.content, each.content_size))
        return Receipt(
            table.name,
            file.key,
            feed.source_name,
            path,
            series,
            edition=file.key,
            received_at=self._execution.run.now,
            dated=date_in_path(path, feed.source.date_format) if mark.kind == "file" else None,
            extended_key=next((each.datafeed_key for each in extended), None),
            is_partial=mark.is_partial,
        )


def _earliest(snapshots: Sequence[Landed], feed: Feed) -> list[Landed]:
    """As many as one transaction takes. The files of one date may be its parts, so they stay together."""
    dates = {each: date_in_path(each.path, feed.source.date_format) or datetime.max for each in snapshots}
    size, last = 0, datetime.min
    for each in sorted(snapshots, key=dates.__getitem__):
        if size < SNAPSHOT_BYTES:
            size, last = size + each.size, dates[each]
    return [each for each in snapshots if dates[each] <= last]
