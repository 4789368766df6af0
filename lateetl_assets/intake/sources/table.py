"""Tables and queries in the warehouse, and frames from Python."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import duckdb

from lateetl_assets.errors import LateEtlError, WarehouseError
from lateetl_assets.intake.batch import Batch, File, Refusal, SourceColumn
from lateetl_assets.intake.contract import Delivery, Fingerprint, Staged
from lateetl_assets.intake.formats.parquet import stage_parquet
from lateetl_assets.intake.sources.cursor import Cursor, Visit
from lateetl_assets.intake.sources.reader import SingleOffer, digest
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.values.remote import stage_remotely
from lateetl_assets.intake.workspace import is_our_failure
from lateetl_assets.model.expression import parse_query, parse_table
from lateetl_assets.model.feed import Feed
from lateetl_assets.warehouse.duckdb.engine import DuckDBEngine
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.sql import Sql, sql

_UNORDERED = ("ARRAY", "MAP", "ROW", "JSON")


class TableReader(SingleOffer):
    """It is delivered again whenever its rows change."""

    def __init__(self, engine: Engine, feed: Feed, visit: Visit) -> None:
        source = feed.source
        self._engine = engine
        self._rows = parse_table(source.table) if source.table else parse_query(source.query or "")
        try:
            self._columns = describe(engine, self._rows)
            self._order = [column.name for column in self._columns]
            fingerprint = fingerprint_of(engine, self._rows, self._order)
            if source.cursor:
                fingerprint = self._follow(Cursor(feed, self._columns), fingerprint, visit)
        except (WarehouseError, Refusal) as error:
            raise LateEtlError(f"The source {feed.source_name} cannot be read: {error}") from error
        super().__init__(feed.source_name, feed.source_name, fingerprint)

    def read(self, staging: Staging, deliveries: Sequence[Delivery]) -> Staged | None:
        [delivery] = deliveries
        if self._engine.is_local:
            return _stage_copy(staging, delivery, self._rows, self._order)
        columns = tuple(replace(column, name=f"c{n}") for n, column in enumerate(self._columns))
        numbered = """
            SELECT CAST($key AS BIGINT) AS datafeed_key, row_number() OVER (ORDER BY $order, 1 = 1) AS _line,
                $own AS $name
            FROM $rows AS source
        """
        plain = {each.name for each in self._columns if not each.sql_type.startswith(_UNORDERED)}
        rows = sql(
            numbered,
            key=delivery.datafeed_key,
            order=[name for name in self._order if name in plain],
            own=[column.name for column in self._columns],
            name=[column.name for column in columns],
            rows=self._rows,
        )
        batch = Batch(rows, columns, {delivery.datafeed_key: delivery.landed.path}, delivery.landed.size)
        return stage_remotely(self._engine, staging.feed, batch)

    def _follow(self, cursor: Cursor, whole: Fingerprint, visit: Visit) -> Fingerprint:
        """Only the rows from the mark are read, unless a change behind it is due to be looked for."""
        last, names = visit.bookmark or {}, self._order
        newest = self._engine.value(cursor.highest(self._rows, visit.now))
        mark = cursor.parsed(None if newest is None else last.get("mark"))
        is_exact = is_partial = False
        if mark is not None and not visit.reconcile:
            is_exact = last["checksum"] == whole.checksum or (
                last["checksum"]
                == fingerprint_of(self._engine, cursor.up_to(self._rows, mark), names).checksum
            )
            is_partial = is_exact or not cursor.is_due(visit)
        if is_partial:
            self._rows = cursor.since(self._rows, min(mark, newest))
        # The cursor comes first, so that the newer of two rows is the later one.
        self._order = sorted(names, key=lambda name: name != cursor.column.name)
        is_behind = is_partial and not is_exact
        checksum = digest((whole.checksum, "yet to be reconciled")) if is_behind else whole.checksum
        bookmark = {
            "mark": None if newest is None else str(newest),
            "checksum": checksum,
            "reconciled_at": last["reconciled_at"] if is_behind else visit.now.isoformat(),
        }
        return replace(whole, checksum=checksum, content=checksum, is_partial=is_partial, bookmark=bookmark)


class FrameReader(SingleOffer):
    """A frame keeps its own order. It is read on the local DuckDB, whatever holds the warehouse."""

    def __init__(self, engine: Engine, name: str, frame: Any) -> None:
        if type(frame).__module__.startswith("pandas") and any(frame.index.names):
            frame = frame.reset_index(drop=set(frame.index.names) <= set(frame.columns))
        local, view = DuckDBEngine(engine.local), f"frame_of_{name}"
        try:
            local.local.register(view, frame)
        except Exception as error:  # DuckDB passes on whatever the frame's own library raises.
            raise LateEtlError(
                f"The frame for {name} is not a pandas or Arrow frame that can be read: {error}"
            ) from error
        self._rows = sql("SELECT * FROM $view", view=view)
        numbered = sql("SELECT row_number() OVER () AS _place, * FROM $view", view=view)
        fingerprint = fingerprint_of(local, numbered, ["_place", *local.column_types(self._rows)])
        super().__init__(name, f"{name} (frame)", replace(fingerprint, kind="frame"))

    def read(self, staging: Staging, deliveries: Sequence[Delivery]) -> Staged | None:
        return _stage_copy(staging, deliveries[0], self._rows, [])


def describe(engine: Engine, query: Sql) -> tuple[SourceColumn, ...]:
    return tuple(SourceColumn(name, name, kind) for name, kind in engine.column_types(query).items())


def _stage_copy(staging: Staging, delivery: Delivery, rows: Sql, order: Sequence[str]) -> Staged | None:
    """The rows are copied, so that each of the load's reads sees the same ones."""
    ordered = "SELECT * FROM $rows AS source" + " ORDER BY $order" * bool(order)
    try:
        copy = staging.space.spill(sql(ordered, rows=rows, order=order))
    except duckdb.Error as error:
        if is_our_failure(error):
            raise
        staging.refuse([delivery.datafeed_key], f"it cannot be read: {error}")
    else:
        stage_parquet(staging, [File(delivery.datafeed_key, delivery.landed.path, copy)])
    return None


def fingerprint_of(engine: Engine, rows: Sql, names: Sequence[str]) -> Fingerprint:
    count, total = engine.checksum(rows, names)
    checksum = digest((tuple(names), count, total))
    return Fingerprint(checksum, checksum, count, kind="table")
