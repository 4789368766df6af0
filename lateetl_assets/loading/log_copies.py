"""A log never counts a row twice, so a copy of a file joins that file's series."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from lateetl_assets.audit.ledger import Receipt
from lateetl_assets.intake.values.fields import takes_path_date
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.paths import columns_in_path


class LogSeries:
    """The series of a log's deliveries, each of which depends on the deliveries in force before it."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._knows_copies = any(field.dates_the_row for field in feed.fields)
        self._minds_dates = any(map(takes_path_date, feed.fields))
        self._last_at: dict[str, Receipt] = {}
        self._originals: dict[object, Receipt] = {}
        # By series, the last delivery that is no copy.
        self._leaders: dict[int, int] = {}

    def go_through(self, loaded: Sequence[Receipt], leaving: Collection[Receipt]) -> dict[int, Receipt]:
        """Gives the deliveries that belong elsewhere without the `leaving` ones."""
        gone = {each.datafeed_key for each in leaving}
        doubted = {each.series for each in leaving} & {each.series for each in loaded if each.is_partial}
        moved = {}
        for each in (each for each in loaded if each.datafeed_key not in gone):
            if each.series not in doubted:
                self._add(each)
            elif (placed := self.place(each, has_rows=each.received > 0)) != each:
                moved[each.datafeed_key] = placed
        return moved

    def place(self, receipt: Receipt, *, has_rows: bool) -> Receipt:
        """A series that has spread to a second path goes on at the first. Elsewhere it only gains rows."""
        if not (self._feed.source.is_files or receipt.is_frame):
            return receipt
        series, is_partial = receipt.series, False
        if last := self._last_at.get(receipt.home):
            series, is_partial = last.series, self._leaders.get(last.series) != last.datafeed_key
        elif series in self._leaders:
            series = receipt.datafeed_key
        original = self._originals.get(self._likeness(receipt))
        if original and original.series != series and self._knows_copies and has_rows:
            series, is_partial = original.series, True
        self._add(placed := replace(receipt, series=series, is_partial=is_partial))
        return placed

    def _add(self, receipt: Receipt) -> None:
        self._originals.setdefault(self._likeness(receipt), receipt)
        if not receipt.is_frame:
            self._last_at[receipt.home] = receipt
        if not receipt.is_partial:
            self._leaders[receipt.series] = receipt.datafeed_key

    def _likeness(self, receipt: Receipt) -> object:
        return receipt.content, self._minds_dates and receipt.dated, *columns_in_path(receipt.home).items()
