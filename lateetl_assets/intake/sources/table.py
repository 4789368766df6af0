"""Tables and queries in the warehouse, and frames from Python.

Each is one delivery under one path, made again whenever its rows change. With a cursor it holds only
the rows from the last cursor loaded, less the look-back, and its checksum carries that cursor.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import duckdb
import xxhash
from sqlglot import exp

from lateetl_assets.errors import LateEtlError, WarehouseError
from lateetl_assets.intake.batch import Refusal, SourceColumn
from lateetl_assets.intake.contract import Delivery
from lateetl_assets.intake.formats.parquet import File, stage_parquet
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.values.headers import find
from lateetl_assets.intake.workspace import is_our_failure
from lateetl_assets.model.base import choices
from lateetl_assets.model.expression import parse_query, parse_table
from lateetl_assets.model.source import Source
from lateetl_assets.model.types import TIMESTAMP
from lateetl_assets.warehouse.duckdb.engine import DuckDBEngine
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.sql import Sql, cast, constant, node, sql

_UP_TO = " up to "


@dataclass(frozen=True)
class Extract:
    """The rows on offer, in delivery order."""

    rows: Sql
    columns: tuple[SourceColumn, ...]
    # The cursor comes first, so that the newer of two rows is the later one.
    order: tuple[str, ...]
    count: int
    checksum: str


def extract_table(engine: Engine, name: str, source: Source, last_checksum: str | None) -> Extract:
    query = parse_table(source.table) if source.table else parse_query(source.query or "")
    try:
        columns = describe(engine, query)
        cursor = _cursor(columns, source)
        names = tuple(column.name for column in sorted(columns, key=lambda column: column != cursor))
        if cursor is None:
            return Extract(query, columns, names, *_fingerprint(engine, query, names))
        position = _position(cursor)
        newest = engine.value(
            sql("SELECT max($position) FROM $query AS source", position=position, query=query)
        )
        # The fingerprint is of the rows that the next delivery would begin with, so that there is no
        # next delivery until one of them changes.
        count, digest = _fingerprint(engine, _between(query, position, newest, newest, source), names)
    except (WarehouseError, Refusal) as error:
        raise LateEtlError(f"The source {name} cannot be read: {error}") from error
    _, found, last = (last_checksum or "").partition(f"{_UP_TO}{cursor.header} ")
    rows = _between(query, position, _last_cursor(last, newest) if found else None, newest, source)
    return Extract(rows, columns, names, count, f"{digest}{_UP_TO}{cursor.header} {newest}")


def extract_frame(engine: Engine, name: str, frame: Any) -> Extract:
    """A frame keeps its own order. It is read on the local DuckDB, whatever holds the warehouse."""
    if type(frame).__module__.startswith("pandas") and any(frame.index.names):
        frame = frame.reset_index(drop=set(frame.index.names) <= set(frame.columns))
    local, view = DuckDBEngine(engine.local), f"frame_of_{name}"
    try:
        local.local.register(view, frame)
    except Exception as error:  # DuckDB passes on whatever the frame's own library raises.
        raise LateEtlError(
            f"The frame for {name} is not a pandas or Arrow frame that can be read: {error}"
        ) from error
    query = sql("SELECT * FROM $view", view=view)
    columns = describe(local, query)
    numbered = sql("SELECT row_number() OVER () AS _place, * FROM $view", view=view)
    count, digest = _fingerprint(local, numbered, ("_place", *(column.name for column in columns)))
    return Extract(query, columns, (), count, digest)


def stage_extract(staging: Staging, delivery: Delivery, extract: Extract) -> None:
    """The rows are copied, so that each of the load's reads sees the same ones."""
    ordered = "SELECT * FROM $rows AS source" + " ORDER BY $order" * bool(extract.order)
    try:
        copy = staging.space.spill(sql(ordered, rows=extract.rows, order=extract.order))
    except duckdb.Error as error:
        if is_our_failure(error):
            raise
        staging.refuse([delivery.datafeed_key], f"it cannot be read: {error}")
    else:
        stage_parquet(staging, [File(delivery.datafeed_key, delivery.landed.path, copy)])


def describe(engine: Engine, query: Sql) -> tuple[SourceColumn, ...]:
    shape = sql("SELECT * FROM $query AS source LIMIT 0", query=query)
    if isinstance(engine, DuckDBEngine):
        described = {name: sql_type for name, sql_type, *_ in engine.rows(exp.Describe(this=shape))}
    else:
        with engine.transaction():
            empty = engine.work_table("shape", shape)
            described = engine.columns()[empty.name]
    return tuple(SourceColumn(name, name, sql_type.upper()) for name, sql_type in described.items())


def _cursor(columns: tuple[SourceColumn, ...], source: Source) -> SourceColumn | None:
    if source.cursor is None:
        return None
    cursor = find(columns, source.cursor)
    if cursor is None:
        raise Refusal(
            f"it has no column {source.cursor}. {choices(source.cursor, [c.header for c in columns])}"
        )
    is_time = _is_time(cursor)
    if not (is_time or "INT" in cursor.sql_type or cursor.sql_type.startswith("DECIMAL")):
        raise Refusal(f"its cursor is {cursor.sql_type}, and must be a time, a date, an integer or a decimal")
    if source.look_back and is_time != isinstance(source.look_back, timedelta):
        fitting = "a duration, such as 1h" if is_time else "a number, such as 1000"
        raise Refusal(f"its cursor is {cursor.sql_type}, so its look_back must be {fitting}")
    return cursor


def _position(cursor: SourceColumn) -> Sql:
    """A time is compared to the microsecond and with no zone, which is how Python hands it back."""
    needs_cast = _is_time(cursor) and cursor.sql_type not in ("TIMESTAMP", "TIMESTAMP(6)")
    return cast(cursor.name, TIMESTAMP) if needs_cast else node(cursor.name)


def _is_time(cursor: SourceColumn) -> bool:
    return cursor.sql_type.startswith(("DATE", "TIMESTAMP"))


def _last_cursor(written: str, newest: object) -> Any:
    """If it is not of the newest one's type, the table was rebuilt, and all of it is read."""
    try:
        return datetime.fromisoformat(written) if isinstance(newest, datetime) else Decimal(written)
    except (ValueError, ArithmeticError):
        return None


def _between(query: Sql, position: Sql, start: Any, end: Any, source: Source) -> Sql:
    """A row with no cursor cannot be placed, so it is always read."""
    if start is None or end is None:
        return query
    first = min(start, end) - source.look_back if source.look_back else min(start, end)
    window = "SELECT * FROM $query AS source WHERE $position IS NULL OR $position >= $first"
    return sql(window, query=query, position=position, first=constant(first))


def _fingerprint(engine: Engine, rows: Sql, names: tuple[str, ...]) -> tuple[int, str]:
    # Hashing is the one thing here that the engines spell differently.
    digest = "sum(hash(($name, 0)))" if isinstance(engine, DuckDBEngine) else "to_hex(checksum(($name, 0)))"
    [(count, total)] = engine.rows(
        sql(f"SELECT count(*), {digest} FROM $rows AS source", name=names, rows=rows)
    )
    return count, xxhash.xxh3_128_hexdigest(repr((names, count, total)).encode())
