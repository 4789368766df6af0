"""Checks on rows that went without their member: unknown, inferred, still waiting, or in a circle."""

from datetime import timedelta

from lateetl_assets.dimensions.hierarchies import in_circles
from lateetl_assets.dimensions.members import spelled_key
from lateetl_assets.inspection.ages import awaited_members, oldest_inferred, oldest_queued
from lateetl_assets.inspection.checks.check import Measurement, in_hours
from lateetl_assets.inspection.checks.rates import Incidence
from lateetl_assets.inspection.checks.survey import WORST_SHOWN, PlainRow, Survey, plain
from lateetl_assets.inspection.queue import missing_keys
from lateetl_assets.inspection.stand_ins import is_inferred, is_unknown, on_inferred, on_unknown
from lateetl_assets.inspection.wording import spoken
from lateetl_assets.model.dimension_table import DimensionTable, Link, Lookup
from lateetl_assets.model.lookups import GroupLink
from lateetl_assets.model.quality import QueueLimit
from lateetl_assets.schema.waiting import queued_rows
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, select, sql, template, text, union_all
from lateetl_assets.words import counted, some_of


def unknown_members(lookup: Lookup, max_rate: float, survey: Survey) -> Measurement:
    [found] = survey.among_visible(is_unknown(lookup))
    message = f"Rows with an unknown {lookup.name}: {found.describe(max_rate)}"
    if found.is_within(max_rate):
        return Measurement(True, found.figures, message)
    rows = on_unknown(survey.table, lookup)
    worst = survey.newest(rows) if isinstance(lookup, GroupLink) else _commonest(rows, survey)
    return Measurement(False, found.figures, message, worst, f"{survey.table.table}, joined to dim_audit")


def inferred_members(link: Link, max_rate: float, survey: Survey) -> Measurement:
    found = Incidence(of=survey.visible_count)
    if survey.warehouse.state.of(link.target.name).counts.get("inferred"):
        [found] = survey.among_visible(is_inferred(link))
    message = f"Rows with an inferred {link.name}: {found.describe(max_rate)}"
    if found.is_within(max_rate):
        return Measurement(True, found.figures, message)
    worst = _commonest(on_inferred(survey.table, link), survey)
    return Measurement(False, found.figures, message, worst, _inferred_in(link.target))


def overdue_members(dimension: DimensionTable, max_age: timedelta, survey: Survey) -> Measurement:
    inferred, oldest = survey.state.counts.get("inferred", 0), oldest_inferred(dimension, survey.warehouse)
    age = survey.now - oldest if oldest else timedelta()
    figures = {"inferred": inferred, "overdue": 0, "oldest_age_hours": in_hours(age)}
    message = f"{counted(inferred, 'member')} inferred, the oldest for {spoken(age)}"
    if age <= max_age:
        message = (
            f"{message}. The limit is {spoken(max_age)}" if oldest else "No row points to an inferred member"
        )
        return Measurement(True, figures, message)
    awaited = awaited_members(survey.warehouse.star, dimension)
    overdue = where(awaited, "inferred_at < $deadline", deadline=survey.now - max_age)
    figures["overdue"] = survey.engine.count(overdue)
    message += f". Over the limit of {spoken(max_age)}: {figures['overdue']:,}"
    listing = "SELECT natural_key, inferred_at FROM $overdue AS member ORDER BY inferred_at, natural_key"
    worst = survey.worst(sql(listing, overdue=overdue))
    return Measurement(False, figures, message, worst, _inferred_in(dimension))


def circles(dimension: DimensionTable, survey: Survey) -> Measurement:
    if not (count := survey.state.counts.get("in_circles", 0)):
        return Measurement(True, {"members": 0}, "No member is in a circle")
    members = union_all(
        select(
            {"natural_key": spelled_key(dimension.key), "reference": text(link.name)},
            in_circles(bridge, link),
        )
        for bridge, link in dimension.hierarchies.items()
    )
    worst = survey.worst(
        sql(
            "SELECT natural_key, reference FROM $members AS member ORDER BY natural_key, reference",
            members=members,
        )
    )
    named = some_of([each["natural_key"] for each in worst], count)
    message = f"Members that are above each other in a circle: {named}"
    return Measurement(False, {"members": count}, message, worst, ", ".join(dimension.hierarchies))


def queue(limit: QueueLimit, survey: Survey) -> Measurement:
    table, oldest = survey.table, oldest_queued(survey.table, survey.warehouse)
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
    keys = missing_keys(survey.warehouse, table, WORST_SHOWN)
    return Measurement(
        found.is_within(limit.max_rate) and not is_too_old and not is_too_long,
        figures,
        f"{of_age}. {of_size}" if is_too_old else f"{of_size}. {of_age}",
        [plain(entry) for entry in keys],
        f"waiting_{table.name}",
    )


def _inferred_in(dimension: DimensionTable) -> str:
    return f"{dimension.table}, where is_inferred"


def _commonest(rows: Sql, survey: Survey) -> list[PlainRow]:
    return survey.worst(template("inspection/commonest_keys", rows=rows))
