"""The ledger of deliveries: dim_datafeed lists each one, and a receipt says what a table made of it."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from datetime import datetime
from typing import Literal

from lateetl_assets.model.types import INTEGER, TEXT, TIMESTAMP, table_columns
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.relations import is_in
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
RECEIPTS = "lateetl_receipts"
RECEIPT_COLUMNS = table_columns(
    table_name=TEXT,
    datafeed_key=INTEGER,
    audit_key=INTEGER,
    status=TEXT,
    received=INTEGER,
    repeated=INTEGER,
    gone=INTEGER,
    refusal=TEXT,
)
# Rows that never became typed rows. Their state is rejected, or discarded if a filter left them out.
SET_ASIDE = "lateetl_set_aside"
SET_ASIDE_COLUMNS = table_columns(
    table_name=TEXT, datafeed_key=INTEGER, _line=INTEGER, audit_key=INTEGER, state=TEXT, reason=TEXT, raw=TEXT
)
# Rows that a later delivery from the same path, the successor, no longer had.
GONE = "lateetl_gone"
GONE_COLUMNS = table_columns(table_name=TEXT, datafeed_key=INTEGER, _line=INTEGER, successor_key=INTEGER)

# What happened to a fact's row after it came: it left the queue, or got other keys.
MOVES = "lateetl_moves"
MOVE_COLUMNS = table_columns(
    table_name=TEXT, datafeed_key=INTEGER, _line=INTEGER, audit_key=INTEGER, waited_for=TEXT, former_keys=TEXT
)

LEDGER_TABLES = {
    MOVES: MOVE_COLUMNS,
    DATAFEED: DATAFEED_COLUMNS,
    RECEIPTS: RECEIPT_COLUMNS,
    SET_ASIDE: SET_ASIDE_COLUMNS,
    GONE: GONE_COLUMNS,
}


@dataclass(frozen=True)
class Datafeed:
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
    table_name: str
    datafeed_key: int
    audit_key: int
    # A refusal is not history: its receipt goes when the file is mended or removed.
    status: Literal["loaded", "refused", "retracted"] = "loaded"
    received: int = 0
    # Rows that its path already had. They count as duplicates, and are not stored again.
    repeated: int = 0
    # Rows that its path used to have.
    gone: int = 0
    refusal: str | None = None

    def refuse(self, reason: str) -> None:
        self.status, self.refusal, self.received = "refused", reason, 0


class Ledger:
    """The ledger as it was when this was made, plus what has been written through it."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        listing = "SELECT $column FROM $table ORDER BY datafeed_key"
        rows = engine.rows(sql(listing, table=DATAFEED, column=DATAFEED_COLUMNS))
        self.datafeeds = {row[0]: Datafeed(*row) for row in rows}
        self._receipts: dict[str, dict[int, Receipt]] = {}
        for row in engine.rows(sql(listing, table=RECEIPTS, column=RECEIPT_COLUMNS)):
            self._receipts.setdefault(row[0], {})[row[1]] = Receipt(*row)

    def receipts(self, table: str, *statuses: str) -> list[Receipt]:
        """In delivery order."""
        found = sorted(self._receipts.get(table, {}).items())
        return [receipt for _, receipt in found if receipt.status in statuses]

    def refusals(self, table: str) -> dict[str, str]:
        """Why each path is refused."""
        refused = self.receipts(table, "refused")
        return {self.datafeeds[each.datafeed_key].path: str(each.refusal) for each in refused}

    def write_datafeeds(self, datafeeds: Sequence[Datafeed]) -> None:
        if known := [each.key for each in datafeeds if each.key in self.datafeeds]:
            doomed = "DELETE FROM $table WHERE $is_known"
            self._engine.run(sql(doomed, table=DATAFEED, is_known=is_in("datafeed_key", known)))
        self._engine.insert_values(DATAFEED, DATAFEED_COLUMNS, [astuple(each) for each in datafeeds])
        self.datafeeds.update({each.key: each for each in datafeeds})

    def write_receipts(self, table: str, receipts: Sequence[Receipt], withdrawn: Sequence[int] = ()) -> None:
        own = self._receipts.setdefault(table, {})
        keys = {*withdrawn, *(each.datafeed_key for each in receipts)}
        if known := [key for key in sorted(keys) if own.pop(key, None)]:
            doomed = "DELETE FROM $receipts WHERE table_name = $table AND $is_known"
            is_known = is_in("datafeed_key", known)
            self._engine.run(sql(doomed, receipts=RECEIPTS, table=text(table), is_known=is_known))
        self._engine.insert_values(RECEIPTS, RECEIPT_COLUMNS, [astuple(each) for each in receipts])
        own.update({each.datafeed_key: each for each in receipts})
