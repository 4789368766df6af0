"""Checks on rows that went without their member: unknown, inferred, or still waiting in the queue."""

from datetime import timedelta

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.dimensions.members import UNKNOWN, spelled_key
from lateetl_assets.inspection.checks.check import Measurement
from lateetl_assets.inspection.checks.rates import Incidence
from lateetl_assets.inspection.checks.survey import WORST_SHOWN, Survey, plain
from lateetl_assets.inspection.queue import queue_report
from lateetl_assets.inspection.selections import visible_rows
from lateetl_assets.model.lookups import GroupLink, Link, Lookup
from lateetl_assets.model.quality import QueueLimit
from lateetl_assets.model.tables import DimensionTable
from lateetl_assets.schema.waiting import queued_rows
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, node, sql, template


def can_be_unknown(lookup: Lookup) -> bool:
    if not isinstance(lookup, Link):
        return lookup.policy.may("unknown")
    return lookup.policy.may("unknown") or lookup.when_empty == "unknown" or bool(lookup.depends_on)


def unknown_members(lookup: Lookup, max_rate: float, survey: Survey) -> Measurement:
    is_unknown = _is_unknown(lookup)
    [found] = survey.among_visible(is_unknown)
    message = f"Rows with an unknown {lookup.name}: {found.describe(max_rate)}"
    if found.is_within(max_rate):
        return Measurement(True, found.figures, message)
    rows = where(visible_rows(survey.table), "$is_unknown", is_unknown=is_unknown)
    if isinstance(lookup, GroupLink):
        return Measurement(False, found.figures, message, survey.newest(rows))
    keys = template("inspection/commonest_keys", rows=rows, spelled=spelled_key(lookup.key))
    return Measurement(False, found.figures, message, survey.worst(keys))


def inferred_members(link: Link, max_rate: float, survey: Survey) -> Measurement:
    key, placeholders = link.surrogate_key, _placeholders(link)
    found = Incidence(of=survey.visible_count)
    if survey.warehouse.state.of(link.target.name).counts.get("inferred"):
        is_inferred = sql("$key IN (SELECT _key FROM $members AS members)", key=key, members=placeholders)
        [found] = survey.among_visible(is_inferred)
    message = f"Rows with an inferred {link.name}: {found.describe(max_rate)}"
    if found.is_within(max_rate):
        return Measurement(True, found.figures, message)
    rows = sql(
        "SELECT member._spelled FROM $rows AS naming JOIN $members AS member ON member._key = naming.$key",
        rows=visible_rows(survey.table),
        members=placeholders,
        key=key,
    )
    keys = template("inspection/commonest_keys", rows=rows, spelled="_spelled")
    return Measurement(False, found.figures, message, survey.worst(keys))


def overdue_members(dimension: DimensionTable, max_age: timedelta, survey: Survey) -> Measurement:
    spelled, deadline = spelled_key(dimension.key), survey.now - max_age
    members = template("inspection/inferred_since", dimension=dimension.table, audit=AUDIT, spelled=spelled)
    overdue, oldest = 0, None
    if inferred := survey.state.counts.get("inferred", 0):
        ages = "SELECT count(*) FILTER (WHERE inferred_at < $deadline), min(inferred_at) FROM $members AS m"
        [(overdue, oldest)] = survey.engine.rows(sql(ages, members=members, deadline=deadline))
    age = survey.now - oldest if oldest else timedelta()
    figures = {"inferred": inferred, "overdue": overdue, "oldest_age_days": _days(age)}
    message = f"Members inferred over {_days(max_age):g} days ago: {overdue:,} of {inferred:,}"
    if not overdue:
        return Measurement(True, figures, message)
    listing = """
        SELECT natural_key, inferred_at FROM $members AS member
        WHERE inferred_at < $deadline ORDER BY inferred_at, natural_key
    """
    return Measurement(
        False, figures, message, survey.worst(sql(listing, members=members, deadline=deadline))
    )


def queue(limit: QueueLimit, survey: Survey) -> Measurement:
    oldest = None
    if size := survey.state.counts.get("queued", 0):
        since = sql("SELECT min(_received_at) FROM $rows AS queued", rows=queued_rows(survey.table))
        oldest = survey.engine.value(since)
    age = survey.now - oldest if oldest else timedelta()
    figures = {"rows": size, "oldest_age_days": _days(age)}
    limits = f"{_days(limit.max_age):g} days"
    if limit.max_rows is not None:
        limits += f" and {limit.max_rows:,} rows"
    message = f"Queued rows: {size:,}, the oldest for {_days(age):.1f} days. The limit is {limits}"
    is_too_old = age > limit.max_age
    if not is_too_old and (limit.max_rows is None or size <= limit.max_rows):
        return Measurement(True, figures, message)
    keys = queue_report(survey.warehouse, survey.table, WORST_SHOWN, oldest_first=is_too_old)
    return Measurement(False, figures, message, [plain(entry) for entry in keys])


def _days(span: timedelta) -> float:
    return round(span / timedelta(days=1), 4)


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
