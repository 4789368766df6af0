"""Checks on rows that went without their member: unknown, inferred, or still waiting in the queue."""

from datetime import datetime, timedelta

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.dimensions.members import UNKNOWN, spelled_key
from lateetl_assets.inspection.checks.check import Measurement
from lateetl_assets.inspection.checks.measuring import (
    WORST_SHOWN,
    Incidence,
    days,
    incidences,
    newest,
    plain,
    visible_count,
    visible_rows,
    worst,
)
from lateetl_assets.inspection.queue import queue_report
from lateetl_assets.loading.waiting import queued_rows
from lateetl_assets.model.lookups import GroupLink, Link, Lookup
from lateetl_assets.model.quality import QueueLimit
from lateetl_assets.model.tables import DimensionTable, StarTable
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, node, sql, template


def can_be_unknown(lookup: Lookup) -> bool:
    if not isinstance(lookup, Link):
        return lookup.policy.may("unknown")
    return lookup.policy.may("unknown") or lookup.when_empty == "unknown" or bool(lookup.depends_on)


def unknown_members(
    table: StarTable, lookup: Lookup, max_rate: float, warehouse: Warehouse, _: datetime
) -> Measurement:
    is_unknown = _is_unknown(lookup)
    [found] = incidences(warehouse, table, is_unknown)
    message = f"Rows with an unknown {lookup.name}: {found.describe(max_rate)}"
    if found.is_within(max_rate):
        return Measurement(True, found.figures, message)
    rows = where(visible_rows(table), "$is_unknown", is_unknown=is_unknown)
    if isinstance(lookup, GroupLink):
        return Measurement(False, found.figures, message, newest(warehouse, table, rows))
    keys = template("inspection/commonest_keys", rows=rows, spelled=spelled_key(lookup.key))
    return Measurement(False, found.figures, message, worst(warehouse, keys))


def inferred_members(
    table: StarTable, link: Link, max_rate: float, warehouse: Warehouse, _: datetime
) -> Measurement:
    placeholders = _placeholders(link)
    is_inferred = sql(
        "$key IN (SELECT _key FROM $members AS members)", key=link.surrogate_key, members=placeholders
    )
    found = Incidence(of=visible_count(warehouse, table))
    if warehouse.state.of(link.target.name).counts.get("inferred"):
        [found] = incidences(warehouse, table, is_inferred)
    message = f"Rows with an inferred {link.name}: {found.describe(max_rate)}"
    if found.is_within(max_rate):
        return Measurement(True, found.figures, message)
    rows = sql(
        "SELECT member._spelled FROM $rows AS naming JOIN $members AS member ON member._key = naming.$key",
        rows=visible_rows(table),
        members=placeholders,
        key=link.surrogate_key,
    )
    keys = template("inspection/commonest_keys", rows=rows, spelled="_spelled")
    return Measurement(False, found.figures, message, worst(warehouse, keys))


def overdue_members(
    dimension: DimensionTable, max_age: timedelta, warehouse: Warehouse, now: datetime
) -> Measurement:
    inferred, overdue, oldest = warehouse.state.of(dimension.name).counts.get("inferred", 0), 0, None
    members = template(
        "inspection/inferred_since",
        dimension=dimension.table,
        audit=AUDIT,
        spelled=spelled_key(dimension.key),
    )
    if inferred:
        ages = "SELECT count(*) FILTER (WHERE inferred_at < $deadline), min(inferred_at) FROM $members AS m"
        [(overdue, oldest)] = warehouse.engine.rows(sql(ages, members=members, deadline=now - max_age))
    figures = {"inferred": inferred, "overdue": overdue, "oldest_age_days": days(now - (oldest or now))}
    message = f"Members inferred over {days(max_age):g} days ago: {overdue:,} of {inferred:,}"
    if not overdue:
        return Measurement(True, figures, message)
    listing = """
        SELECT natural_key, inferred_at FROM $members AS member
        WHERE inferred_at < $deadline ORDER BY inferred_at, natural_key
    """
    return Measurement(
        False, figures, message, worst(warehouse, sql(listing, members=members, deadline=now - max_age))
    )


def queue(table: StarTable, limit: QueueLimit, warehouse: Warehouse, now: datetime) -> Measurement:
    size = warehouse.state.of(table.name).counts.get("queued", 0)
    oldest = sql("SELECT min(_received_at) FROM $rows AS queued", rows=queued_rows(table))
    age = now - ((size and warehouse.engine.value(oldest)) or now)
    figures = {"rows": size, "oldest_age_days": days(age)}
    limits = f"{days(limit.max_age):g} days" + f" and {limit.max_rows or 0:,} rows" * (
        limit.max_rows is not None
    )
    message = f"Queued rows: {size:,}, the oldest for {days(age):.1f} days. The limit is {limits}"
    is_too_old = age > limit.max_age
    if not is_too_old and (limit.max_rows is None or size <= limit.max_rows):
        return Measurement(True, figures, message)
    keys = queue_report(warehouse, table, WORST_SHOWN, oldest_first=is_too_old)
    return Measurement(False, figures, message, [plain(entry) for entry in keys])


def _is_unknown(lookup: Lookup) -> Sql:
    if not isinstance(lookup, Link):
        return node(lookup.missing)
    if not isinstance(lookup, GroupLink):
        return sql("$key = $unknown", key=lookup.surrogate_key, unknown=UNKNOWN)
    return sql(
        "$key = $unknown OR $key IN (SELECT $group_key FROM $bridge WHERE $member = $unknown)",
        key=lookup.surrogate_key,
        unknown=UNKNOWN,
        group_key=lookup.target.group_key,
        bridge=lookup.target.bridge,
        member=lookup.target.surrogate_key,
    )


def _placeholders(link: Link) -> Sql:
    """The inferred members, each `_spelled` out beside the `_key` of a row that points to it or its group."""
    target = link.target
    members = sql(
        "SELECT $key AS _key, $spelled AS _spelled FROM $dimension WHERE is_inferred",
        key=target.surrogate_key,
        spelled=spelled_key(target.key),
        dimension=target.table,
    )
    if not isinstance(link, GroupLink):
        return members
    in_groups = """
        SELECT DISTINCT bridge.$group_key AS _key, member._spelled
        FROM $bridge AS bridge JOIN $members AS member ON member._key = bridge.$key
    """
    return sql(
        in_groups, group_key=target.group_key, bridge=target.bridge, members=members, key=target.surrogate_key
    )
