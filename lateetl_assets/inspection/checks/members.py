"""Checks on rows that went without their member: unknown, inferred, or still waiting in the queue."""

from datetime import timedelta

from lateetl_assets.dimensions.members import UNKNOWN, spelled_key
from lateetl_assets.inspection.checks.ages import inferred_since, oldest_inferred, oldest_queued
from lateetl_assets.inspection.checks.check import Measurement, in_hours
from lateetl_assets.inspection.checks.rates import Incidence
from lateetl_assets.inspection.checks.survey import WORST_SHOWN, Survey, plain
from lateetl_assets.inspection.queue import missing_keys
from lateetl_assets.inspection.selections import visible_rows
from lateetl_assets.inspection.wording import counted, spoken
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
    listed_in = f"{survey.table.table}, joined to dim_audit by has_unknown_member"
    if isinstance(lookup, GroupLink):
        return Measurement(False, found.figures, message, survey.newest(rows), listed_in)
    keys = template("inspection/commonest_keys", rows=rows, spelled=spelled_key(lookup.key))
    return Measurement(False, found.figures, message, survey.worst(keys), listed_in)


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
    return Measurement(False, found.figures, message, survey.worst(keys), _inferred_in(link.target))


def overdue_members(dimension: DimensionTable, max_age: timedelta, survey: Survey) -> Measurement:
    inferred, oldest = survey.state.counts.get("inferred", 0), oldest_inferred(dimension, survey)
    age = survey.now - oldest if oldest else timedelta()
    figures = {"inferred": inferred, "overdue": 0, "oldest_age_hours": in_hours(age)}
    message = f"{counted(inferred, 'member')} inferred, the oldest for {spoken(age)}"
    if age <= max_age:
        message = f"{message}. The limit is {spoken(max_age)}" if inferred else "No member is inferred"
        return Measurement(True, figures, message)
    overdue = where(inferred_since(dimension), "inferred_at < $deadline", deadline=survey.now - max_age)
    figures["overdue"] = survey.engine.count(overdue)
    message += f". Over the limit of {spoken(max_age)}: {figures['overdue']:,}"
    listing = "SELECT natural_key, inferred_at FROM $overdue AS member ORDER BY inferred_at, natural_key"
    worst = survey.worst(sql(listing, overdue=overdue))
    return Measurement(False, figures, message, worst, _inferred_in(dimension))


def queue(limit: QueueLimit, survey: Survey) -> Measurement:
    table, oldest = survey.table, oldest_queued(survey)
    found = survey.among_received(queued_rows(table), at_most=survey.state.counts.get("queued", 0))
    age = survey.now - oldest if oldest else timedelta()
    figures = found.figures | {"oldest_age_hours": in_hours(age)}
    if not found.rows:
        return Measurement(True, figures, "No row is queued")
    is_too_old = age > limit.max_age
    is_too_long = limit.max_rows is not None and found.rows > limit.max_rows
    of_size = f"Queued rows: {found.describe(limit.max_rate)}"
    if limit.max_rows is not None:
        of_size += f", or {counted(limit.max_rows, 'row')}"
    of_age = f"The oldest queued row has waited for {spoken(age)}. The limit is {spoken(limit.max_age)}"
    keys = missing_keys(survey.warehouse, table, WORST_SHOWN, oldest_first=is_too_old)
    return Measurement(
        found.is_within(limit.max_rate) and not is_too_old and not is_too_long,
        figures,
        f"{of_age}. {of_size}" if is_too_old else f"{of_size}. {of_age}",
        [plain(entry) for entry in keys],
        f"waiting_{table.name}",
    )


def _inferred_in(dimension: DimensionTable) -> str:
    return f"{dimension.table}, where is_inferred"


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
