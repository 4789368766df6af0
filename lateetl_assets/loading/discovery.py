"""Which of the things that a table's sources offer are new to it."""

from collections.abc import Callable
from dataclasses import replace

from lateetl_assets.audit.execution import Run
from lateetl_assets.audit.ledger import Datafeed, Ledger
from lateetl_assets.errors import LateEtlError
from lateetl_assets.intake.contract import Delivery, Landed
from lateetl_assets.intake.intake import Intake
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.tables import StarTable

# Decides whether a file is taken now. One that is not is left for a later load.
Accept = Callable[[Feed, Landed], bool]


class Inbox:
    def __init__(self, table: StarTable, ledger: Ledger, intake: Intake, run: Run, accept: Accept) -> None:
        self._intake, self._run = intake, run
        self._latest = {(each.source, each.path): each for each in ledger.datafeeds.values()}
        taken = (
            ledger.datafeeds[each.datafeed_key] for each in ledger.receipts(table.name, "loaded", "retracted")
        )
        self._taken = {(each.source, each.path): each for each in taken}
        self._highest_key = max(ledger.datafeeds, default=0)
        # Rows for dim_datafeed: new deliveries, and files that were saved again with the same bytes.
        self.datafeeds: list[Datafeed] = []
        self.unreadable: dict[int, str] = {}
        self.left_for_later: set[str] = set()
        self.deliveries = [(feed, new) for feed in table.feeds if (new := self._new_deliveries(feed, accept))]

    def refuse(self, paths: set[str], reason: str) -> None:
        offered = (each for _, deliveries in self.deliveries for each in deliveries)
        self.unreadable |= {each.datafeed_key: reason for each in offered if each.landed.path in paths}

    def _new_deliveries(self, feed: Feed, accept: Accept) -> list[Delivery]:
        def last_checksum(path: str) -> str | None:
            taken = self._taken.get((feed.source_name, path))
            return taken.checksum if taken else None

        deliveries = []
        for landed in self._intake.offered(feed, last_checksum):
            if _looks_the_same(self._taken.get((landed.source, landed.path)), landed):
                continue
            if not accept(feed, landed):
                self.left_for_later.add(landed.path)
            elif delivery := self._delivery(feed, landed):
                deliveries.append(delivery)
        return deliveries

    def _delivery(self, feed: Feed, landed: Landed) -> Delivery | None:
        taken, latest = (known.get((landed.source, landed.path)) for known in (self._taken, self._latest))
        checksum, fault = self._checksum(feed, landed, latest)
        same = next((each for each in (taken, latest) if each and each.checksum == checksum), None)
        if same is None:
            self._highest_key += 1
            about = (landed.source, landed.path, landed.size, landed.modified_at, checksum)
            self.datafeeds.append(Datafeed(self._highest_key, *about, self._run.now, self._run.id))
        elif not _looks_the_same(same, landed):
            self.datafeeds.append(replace(same, size=landed.size, modified_at=landed.modified_at))
        if same and same is taken:
            return None
        key = same.key if same else self._highest_key
        if fault:
            self.unreadable[key] = fault
        return Delivery(key, landed, checksum)

    def _checksum(self, feed: Feed, landed: Landed, latest: Datafeed | None) -> tuple[str, str | None]:
        if latest and latest.checksum and _looks_the_same(latest, landed):
            return latest.checksum, None
        try:
            return self._intake.checksum(feed, landed), None
        except LateEtlError as error:
            return "", str(error)


def _looks_the_same(known: Datafeed | None, landed: Landed) -> bool:
    return known is not None and (known.size, known.modified_at) == (landed.size, landed.modified_at)
