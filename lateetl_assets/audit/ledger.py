"""The ledger of deliveries: dim_datafeed lists each one, and a receipt says what a table made of it."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from datetime import datetime
from typing import Literal

from lateetl_assets.audit.absences import ABSENCE_COLUMNS, ABSENCES, REPEAT_COLUMNS, REPEATS
from lateetl_assets.model.types import BOOLEAN, INTEGER, TEXT, TIMESTAMP, table_columns
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.relations import is_among
from lateetl_assets.warehouse.sql import sql, text

DATAFEED = "dim_datafeed"
DATAFEED_COLUMNS = table_columns(
    datafeed_key=INTEGER,
    source=TEXT,
    path=TEXT,
    size=INTEGER,
    modified_at=TIMESTAMP,
    checksum=TEXT,
    received_at=TIMESTAMP,
    run_id=TEXT,
)
SNAPSHOTS = 0
RECEIPTS = "lateetl_receipts"
RECEIPT_COLUMNS = table_columns(
    table_name=TEXT,
    datafeed_key=INTEGER,
    source=TEXT,
    home=TEXT,
    series=INTEGER,
    edition=INTEGER,
    received_at=TIMESTAMP,
    dated=TIMESTAMP,
    extended_key=INTEGER,
    is_partial=BOOLEAN,
    content=TEXT,
    content_size=INTEGER,
    stamp=TEXT,
    audit_key=INTEGER,
    status=TEXT,
    received=INTEGER,
    repeated=INTEGER,
    gone=INTEGER,
    refusal=TEXT,
)
# Rows as their source wrote them. Their state is rejected, or discarded if a filter left them out.
SET_ASIDE = "lateetl_set_aside"
SET_ASIDE_COLUMNS = table_columns(
    table_name=TEXT, datafeed_key=INTEGER, _line=INTEGER, audit_key=INTEGER, state=TEXT, reason=TEXT, raw=TEXT
)

LEDGER_TABLES = {
    DATAFEED: DATAFEED_COLUMNS,
    RECEIPTS: RECEIPT_COLUMNS,
    SET_ASIDE: SET_ASIDE_COLUMNS,
    ABSENCES: ABSENCE_COLUMNS,
    REPEATS: REPEAT_COLUMNS,
}


def adopted_path(dimension_name: str) -> str:
    """Its own path could be a later delivery's, or hold a date and pass for a snapshot."""
    return f"{dimension_name} (adopted)"


@dataclass(frozen=True)
class DeliveryRow:
    key: int
    source: str
    path: str
    size: int
    modified_at: datetime
    checksum: str
    received_at: datetime
    run_id: str


@dataclass
class Receipt:
    """What one table made of one delivery.

    Deliveries that follow one another at a path are a series, and so are all of a source's snapshots.
    Each is an edition of its series, apart from the parts of a snapshot, which make one together.
    """

    table_name: str
    datafeed_key: int
    # As the model names it now.
    source: str
    # The path at which its series goes on.
    home: str
    # The keys of the first delivery of each. Snapshots are the series SNAPSHOTS.
    series: int
    edition: int
    received_at: datetime
    # The date that its path had then, in the source's zone.
    dated: datetime | None = None
    # The last delivery of its series whose bytes it begins with.
    extended_key: int | None = None
    # It says nothing about the rows that it lacks: what a cursor read, or a copy.
    is_partial: bool = False
    # The digest and size of its bytes once they are unpacked, and the `stamp` that its file last had.
    content: str = ""
    content_size: int = 0
    stamp: str = ""
    audit_key: int = 0
    # A refusal is not history: its receipt goes when the file is mended or removed.
    status: Literal["loaded", "refused", "retracted"] = "loaded"
    received: int = 0
    # Rows that its series already had. They count as duplicates, and are not stored again.
    repeated: int = 0
    # Rows that went with this edition.
    gone: int = 0
    refusal: str | None = None

    @property
    def is_frame(self) -> bool:
        return self.home.endswith(" (frame)")

    @property
    def is_adopted(self) -> bool:
        return self.home == adopted_path(self.table_name)

    def refuse(self, reason: str) -> None:
        self.status, self.refusal = "refused", reason
        self.received = self.repeated = self.gone = 0


class Ledger:
    """The ledger as it was when this was made, plus what has been written through it."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        listing = "SELECT $column FROM $table ORDER BY datafeed_key"
        rows = engine.rows(sql(listing, table=DATAFEED, column=DATAFEED_COLUMNS))
        self.datafeeds = {row[0]: DeliveryRow(*row) for row in rows}
        self._receipts: dict[str, dict[int, Receipt]] = {}
        for row in engine.rows(sql(listing, table=RECEIPTS, column=RECEIPT_COLUMNS)):
            self._receipts.setdefault(row[0], {})[row[1]] = Receipt(*row)

    def receipts(self, table: str, *statuses: str) -> list[Receipt]:
        """In delivery order."""
        found = sorted(self._receipts.get(table, {}).items())
        return [receipt for _, receipt in found if receipt.status in statuses]

    def of_source(self, table: str, source: str) -> list[Receipt]:
        """The deliveries in force."""
        return [each for each in self.receipts(table, "loaded") if each.source == source]

    def all_receipts(self) -> list[Receipt]:
        return [each for own in self._receipts.values() for each in own.values()]

    def refusals(self, table: str) -> dict[str, str]:
        """Why each path is refused."""
        refused = self.receipts(table, "refused")
        return {self.datafeeds[each.datafeed_key].path: str(each.refusal) for each in refused}

    def write_datafeeds(self, datafeeds: Sequence[DeliveryRow]) -> None:
        if known := [each.key for each in datafeeds if each.key in self.datafeeds]:
            doomed = "DELETE FROM $table WHERE $is_known"
            self._engine.run(sql(doomed, table=DATAFEED, is_known=is_among("datafeed_key", known)))
        self._engine.insert_values(DATAFEED, DATAFEED_COLUMNS, [astuple(each) for each in datafeeds])
        self.datafeeds.update({each.key: each for each in datafeeds})

    def write_receipts(self, table: str, receipts: Sequence[Receipt], withdrawn: Sequence[int] = ()) -> None:
        own = self._receipts.setdefault(table, {})
        keys = {*withdrawn, *(each.datafeed_key for each in receipts)}
        if known := [key for key in sorted(keys) if own.pop(key, None)]:
            doomed = "DELETE FROM $receipts WHERE table_name = $table AND $is_known"
            is_known = is_among("datafeed_key", known)
            self._engine.run(sql(doomed, receipts=RECEIPTS, table=text(table), is_known=is_known))
        self._engine.insert_values(RECEIPTS, RECEIPT_COLUMNS, [astuple(each) for each in receipts])
        own.update({each.datafeed_key: each for each in receipts})
