"""Every record that a dimension has received. Its versions are a function of these."""

from lateetl_assets.audit.absences import absences, absences_that_matter
from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import Indicator, flags, flags_of, restamped
from lateetl_assets.dimensions.time import instant
from lateetl_assets.model.change_events import CHANGED_AT, TRUNCATED
from lateetl_assets.model.dimension_plan import SNAPSHOT_AT
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.layout import POSITION, Columns
from lateetl_assets.model.types import BOOLEAN, INTEGER, TEXT, TIMESTAMP, table_columns
from lateetl_assets.warehouse.sql import (
    Sql,
    Value,
    cast,
    comparable,
    node,
    numbered,
    select,
    sql,
    template,
    text,
)

_BOOKKEEPING = table_columns(
    _effective_at=TIMESTAMP,
    _ends_at=TIMESTAMP,
    _is_deleted=BOOLEAN,
    # kept, queued, discarded or removed. `rejected` and `filtered` hold the place of a row that is set aside.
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
    if may_wait and dimension.follows_a_log:
        return sql("CASE WHEN $truncated THEN 'kept' ELSE 'queued' END", truncated=TRUNCATED.name)
    return text("queued" if may_wait else "kept")


def as_records(dimension: DimensionTable, staged: Value, state: Value, execution: Execution) -> Sql:
    """`staged` also has `_received_at`, and `_as_of`: the time for a record that states none."""
    declared = dimension.declared
    stated = time_of(dimension, SNAPSHOT_AT.name if declared.snapshot else declared.effective_at)
    is_undated = sql("$needs_dates AND $stated IS NULL", needs_dates=dimension.needs_dates, stated=stated)
    row_flags = flags({Indicator.has_defaulted_date: is_undated}, "_flags")
    bookkeeping: dict[str, Value] = {
        "_effective_at": sql("coalesce($stated, _as_of)", stated=stated),
        "_ends_at": time_of(dimension, declared.ends_at),
        "_is_deleted": sql("coalesce($deleted, false)", deleted=declared.deleted),
        "_state": state,
        "_replaced_by": cast(None, INTEGER),
        "_received_at": "_received_at",
        "audit_key": sql("$key + $flags", key=execution.key, flags=row_flags),
    }
    return select({column.name: column for column in (*POSITION, *dimension.given)} | bookkeeping, staged)


def keep_in_order(dimension: DimensionTable, deliveries: Value, execution: Execution) -> None:
    """A clock that is set back must not make a member's later record the older one."""
    execution.engine.run(
        template(
            "dimensions/keep_in_order",
            records=dimension.records,
            deliveries=deliveries,
            key=comparable(dimension.key),
            part=numbered("part", dimension.key),
            stated=time_of(dimension, dimension.declared.effective_at),
            first_key=execution.key,
        )
    )


def absence_records(dimension: DimensionTable, snapshots: Value, execution: Execution) -> Sql:
    """A deletion for each member that went with one of these snapshots. It stands on line 0."""
    went = template(
        "dimensions/went",
        records=dimension.records,
        absences=absences(dimension),
        snapshots=snapshots,
        key=dimension.key,
        compared=comparable(dimension.key),
    )
    columns: dict[str, Value] = {each.name: cast(None, each.type) for each in record_columns(dimension)}
    columns |= {name: name for name in ("datafeed_key", "_received_at", *dimension.declared.key)}
    columns |= {SNAPSHOT_AT.name: "_as_of", "_effective_at": "_as_of", "_line": 0, "_is_deleted": True}
    return select(columns | {"_state": text("kept"), "audit_key": execution.key}, went)


def withdraw_records(dimension: DimensionTable, execution: Execution) -> None:
    """Take the records that are out of force out of the history, and put back those that have returned."""
    execution.engine.run(
        template(
            "dimensions/withdraw",
            records=dimension.records,
            withdrawn=absences_that_matter(dimension),
            first_state=first_state(dimension),
            stamp=restamped("audit_key", execution.key),
        )
    )


def replace_undated(dimension: DimensionTable, records: Value, execution: Execution) -> None:
    """Let dated records take the place of undated ones. `records` has all those of some members."""
    # An empty deletion flag and a false one say the same, and a deletion says nothing else.
    said = "CASE WHEN NOT _is_deleted THEN $column END"
    values = [each for each in value_columns(dimension) if each.name != dimension.declared.deleted]
    compared = [node("_is_deleted"), *(sql(said, column=each) for each in values)]
    execution.engine.run(
        template(
            "dimensions/replace_undated",
            target=dimension.records,
            records=records,
            key=comparable(dimension.key),
            part=numbered("part", dimension.key),
            value=compared,
            said=numbered("said", compared),
            undated=flags_of("audit_key", Indicator.has_defaulted_date),
        )
    )


def time_of(dimension: DimensionTable, name: str | None) -> Sql:
    """A record's time in UTC, from the column of this name if there is one."""
    stated = instant(dimension.column(name), dimension.timezone) if name else cast(None, TIMESTAMP)
    if not (dimension.follows_a_log and name == dimension.declared.effective_at):
        return stated
    # The time in a deleted row is that of its last change, and not of its deletion.
    either = "coalesce(CASE WHEN NOT coalesce($deleted, false) THEN $stated END, $changed_at)"
    return sql(either, deleted=dimension.declared.deleted, stated=stated, changed_at=CHANGED_AT.name)
