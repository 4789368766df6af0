"""Every record that a dimension has received. Its versions are a function of these."""

from datetime import datetime

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import Indicator, flags, flags_of
from lateetl_assets.dimensions.time import BEGINNING, instant
from lateetl_assets.model.dimension_plan import SNAPSHOT_AT
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.tables import POSITION, Columns, DimensionTable
from lateetl_assets.model.types import BOOLEAN, INTEGER, TEXT, TIMESTAMP, table_columns
from lateetl_assets.warehouse.sql import Sql, Value, cast, comparable, constant, select, sql, template, text

_BOOKKEEPING = table_columns(
    _effective_at=TIMESTAMP,
    _ends_at=TIMESTAMP,
    _is_deleted=BOOLEAN,
    # kept, queued, discarded, or excused: a snapshot's rejected row, which only says "not deleted".
    _state=TEXT,
    # The delivery whose dated record took the place of this undated one.
    _replaced_by=INTEGER,
    _received_at=TIMESTAMP,
    audit_key=INTEGER,
)


def record_columns(dimension: DimensionTable) -> Columns:
    return (*POSITION, *dimension.given, *_BOOKKEEPING)


def value_columns(dimension: DimensionTable) -> Columns:
    """What a record says about its member, as opposed to who and when."""
    others = (*dimension.declared.key, dimension.declared.effective_at, SNAPSHOT_AT.name)
    return tuple(column for column in dimension.given if column.name not in others)


def first_state(dimension: DimensionTable) -> Sql:
    """A record that may have to wait for another dimension starts in the queue."""
    may_wait = any(link.may_queue or link.may_discard for link in dimension.links)
    return text("queued" if may_wait else "kept")


def as_records(dimension: DimensionTable, feed: Feed, staged: Value, execution: Execution) -> Sql:
    declared = dimension.declared
    stated = time_of(dimension, SNAPSHOT_AT.name if declared.snapshot else declared.effective_at)
    is_undated = sql("$needs_dates AND $stated IS NULL", needs_dates=dimension.needs_dates, stated=stated)
    row_flags = flags({Indicator.has_defaulted_date | Indicator.is_adjusted: is_undated}, "_flags")
    bookkeeping: dict[str, Value] = {
        "_effective_at": sql("coalesce($stated, $now)", stated=stated, now=_default_time(feed, execution)),
        "_ends_at": time_of(dimension, declared.ends_at),
        "_is_deleted": sql("coalesce($deleted, false)", deleted=declared.deleted),
        "_state": first_state(dimension),
        "_replaced_by": cast(None, INTEGER),
        "_received_at": execution.run.now,
        "audit_key": sql("$key + $flags", key=execution.key, flags=row_flags),
    }
    return select({column.name: column for column in (*POSITION, *dimension.given)} | bookkeeping, staged)


def replace_undated(dimension: DimensionTable, execution: Execution) -> None:
    """Let each newly seen dated record take the place of an undated one with the same values."""
    # An empty deletion flag and a false one say the same.
    values = [column for column in value_columns(dimension) if column.name != dimension.declared.deleted]
    execution.engine.run(
        template(
            "dimensions/replace_undated",
            records=dimension.records,
            key=comparable(dimension.key),
            value=[*values, "_is_deleted"],
            undated=flags_of("audit_key", Indicator.has_defaulted_date),
            first_key=execution.key,
        )
    )


def time_of(dimension: DimensionTable, name: str | None) -> Sql:
    """A record's time in UTC, from the column of this name if there is one."""
    return instant(dimension.column(name), dimension.timezone) if name else cast(None, TIMESTAMP)


def _default_time(feed: Feed, execution: Execution) -> Sql:
    # What the model itself lists gives way to whatever a source delivers.
    if feed.inline is not None:
        return constant(BEGINNING)
    # A clock that is set back must not make a later delivery the older one.
    name = f"latest load of {execution.name}"
    latest = max(execution.run.now.isoformat(), execution.state.get(name, ""))
    execution.state.set(name, latest)
    return constant(datetime.fromisoformat(latest))
