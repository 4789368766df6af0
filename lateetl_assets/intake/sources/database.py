"""Tables and queries in another database. Their rows are copied to this machine, and typed there."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lateetl_assets.errors import LateEtlError
from lateetl_assets.intake.batch import Batch, Refusal, SourceColumn
from lateetl_assets.intake.contract import Delivery, Fingerprint, Landed
from lateetl_assets.intake.databases.connection import DatabaseError
from lateetl_assets.intake.databases.database import ROWS, Database
from lateetl_assets.intake.databases.postgresql import PostgreSQL
from lateetl_assets.intake.databases.sqlite import SQLite
from lateetl_assets.intake.sources.cursor import Cursor, Visit
from lateetl_assets.intake.sources.reader import SingleOffer, digest
from lateetl_assets.intake.sources.table import fingerprint_of
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.values.headers import Wanted, header_key
from lateetl_assets.intake.workspace import file_name
from lateetl_assets.model.address import Address
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.source import POSTGRESQL, SQLITE
from lateetl_assets.warehouse.duckdb.engine import DuckDBEngine
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.scratch import ScratchFolder
from lateetl_assets.warehouse.sql import Sql, sql


class Snapshots:
    """One for each database, so that a fact is never read from a later moment than its dimensions."""

    def __init__(self) -> None:
        self._open: dict[str, Database] = {}

    def of(self, address: Address) -> Database:
        if (url := address.reveal()) not in self._open:
            if not url.startswith((SQLITE, *POSTGRESQL)):
                raise DatabaseError("the model no longer has its url")
            self._open[url] = SQLite(address) if url.startswith(SQLITE) else PostgreSQL(address)
        return self._open[url]

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()


class DatabaseReader(SingleOffer):
    def __init__(
        self, engine: Engine, snapshots: Snapshots, feed: Feed, visit: Visit, alike: Sequence[Feed]
    ) -> None:
        self._feed, self._local, self._folder = feed, DuckDBEngine(engine.local), ScratchFolder()
        self._file, self._has_news = self._folder.path / "rows.parquet", True
        address = Address(feed.source.url or "")
        try:
            database = snapshots.of(address)
            columns = database.columns(feed.source)
            self._headers = [each.header for each in columns]
            fingerprint = self._copy(database, _needed(columns, [feed, *alike]), visit)
        except (DatabaseError, Refusal) as error:
            raise LateEtlError(
                f"The source {feed.source_name} cannot be read from {address}: {error}"
            ) from None
        super().__init__(feed.source_name, feed.source_name, fingerprint)
        if fingerprint.bookmark and visit.bookmark:
            # It is looked at even if its rows are the same, so that its bookmark is kept.
            self._landed = replace(self._landed, modified_at=visit.now)

    def list(self) -> Sequence[Landed]:
        return super().list() if self._has_news else []

    def read(self, staging: Staging, deliveries: Sequence[Delivery]) -> None:
        [delivery], names = deliveries, [each.name for each in self._columns]
        if lack := staging.wanted.lack(self._headers):
            staging.refuse([delivery.datafeed_key], lack)
            return
        # The same rows get the same lines, and the newer of two is the later one.
        ordered = "SELECT * FROM $rows AS source ORDER BY $order"
        file = staging.space.spill(sql(ordered, rows=self._rows, order=[*self._first, *names]))
        numbered = """
            SELECT CAST($key AS BIGINT) AS datafeed_key, file_row_number + 1 AS _line, $name
            FROM read_parquet($file)
        """
        rows = sql(numbered, key=delivery.datafeed_key, name=names, file=file_name(file))
        paths = {delivery.datafeed_key: delivery.landed.path}
        staging.add(Batch(rows, tuple(self._columns), paths, file.stat().st_size))

    def _copy(self, database: Database, columns: Sequence[SourceColumn], visit: Visit) -> Fingerprint:
        source, last = self._feed.source, visit.bookmark or {}
        rows, mark = sql("SELECT * FROM $rows", rows=ROWS), None
        if source.cursor:
            cursor = Cursor(self._feed, columns)
            # A mark means nothing on another column, or on other rows or sets.
            if last.get("of") == self._origin and not cursor.is_due(visit):
                mark = cursor.parsed(last["mark"])
            if mark is not None:
                rows = cursor.asked_since(rows, mark, database.has_reached, last["tidy"])
        self._rows, self._columns = database.copy(source, rows, columns, self._file, self._local)
        self._first: Sequence[Sql] = []
        if not source.cursor:
            return self._fingerprint_of(self._rows)
        # A copy with few rows may not show the cursor's type.
        here = [
            replace(each, sql_type=cursor.column.sql_type) if each.header == cursor.column.header else each
            for each in self._columns
        ]
        cursor = Cursor(self._feed, here)
        tidy = cursor.tidy_headers(self._rows, self._local)
        if mark is None:
            return self._follow(cursor, None, visit, tidy)
        if {*last["tidy"]} <= {*tidy}:
            return self._follow(cursor, mark, visit, last["tidy"])
        # The rest of a set may be spelled otherwise than its new rows.
        return self._copy(database, columns, replace(visit, reconcile=True))

    def _follow(self, cursor: Cursor, mark: Any, visit: Visit, tidy: Sequence[str]) -> Fingerprint:
        """With a `mark`, only the rows from it were copied."""
        last, is_partial, self._first = visit.bookmark or {}, mark is not None, [cursor.position]
        if is_partial:
            self._rows = cursor.since(self._rows, mark)
        found = self._fingerprint_of(self._rows)
        self._has_news = not is_partial or found.checksum != last["tail"]
        newest = self._local.value(cursor.highest(self._rows, visit.now))
        newest = max((each for each in (mark, newest) if each is not None), default=None)
        checksum = digest((last["checksum"], found.checksum)) if is_partial else found.checksum
        bookmark = {
            "of": self._origin,
            "mark": None if newest is None else str(newest),
            "checksum": checksum,
            "tidy": tidy,
            # What the next load finds if nothing is written until then.
            "tail": newest is not None and self._fingerprint_of(cursor.since(self._rows, newest)).checksum,
            "reconciled_at": last["reconciled_at"] if is_partial else visit.now.isoformat(),
        }
        return replace(found, checksum=checksum, content=checksum, is_partial=is_partial, bookmark=bookmark)

    @property
    def _origin(self) -> str:
        source = self._feed.source
        return digest((source.table, source.query, source.cursor, self._feed.sets))

    def _fingerprint_of(self, rows: Sql) -> Fingerprint:
        found = fingerprint_of(self._local, rows, [each.name for each in self._columns])
        checksum = digest((found.checksum, [each.header for each in self._columns]))
        return replace(found, checksum=checksum, content=checksum)


def _needed(columns: Sequence[SourceColumn], feeds: Sequence[Feed]) -> Sequence[SourceColumn]:
    if any(feed.values and feed.values.takes_other_columns for feed in feeds):
        return columns
    keys = {key for feed in feeds for key in (*Wanted(feed).keys, header_key(feed.source.cursor or ""))}
    return [each for each in columns if header_key(each.header) in keys] or columns[:1]
