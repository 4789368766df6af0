"""Checks that deliveries come, and are loaded."""

from datetime import timedelta

from lateetl_assets.inspection.ages import last_delivery
from lateetl_assets.inspection.checks.check import Measurement, in_hours
from lateetl_assets.inspection.checks.survey import WORST_SHOWN, Survey
from lateetl_assets.inspection.missing import sources_of
from lateetl_assets.inspection.wording import spoken, without_values


def last_load(survey: Survey) -> Measurement:
    if failure := survey.state.failure:
        return Measurement(False, {"stopped": 1}, f"The last load failed: {without_values(failure)}")
    if obstacle := survey.warehouse.state.obstacle(survey.table):
        return Measurement(False, {"stopped": 1}, f"It cannot load, because {obstacle}")
    return Measurement(True, {"stopped": 0}, "Nothing keeps it from loading")


def refused_files(survey: Survey) -> Measurement:
    refusals = sorted(survey.state.refusals.items())
    refused = [{"path": path, "reason": without_values(reason)} for path, reason in refusals]
    if not refused:
        return Measurement(True, {"files": 0}, "No file stands refused")
    message = "{path} was refused: {reason}".format(**refused[0])
    if len(refused) > 1:
        message = f"{len(refused):,} files stand refused. {message}"
    return Measurement(False, {"files": len(refused)}, message, refused[:WORST_SHOWN], "`lateetl status`")


def freshness(max_age: timedelta, survey: Survey) -> Measurement:
    sources = sources_of(survey.table)
    if (since := last_delivery(survey.table, survey.warehouse)) is None:
        return Measurement(False, {}, f"Nothing has ever come from {sources}")
    age = survey.now - since
    message = f"The last delivery from {sources} came {spoken(age)} ago. The limit is {spoken(max_age)}"
    return Measurement(age <= max_age, {"age_hours": in_hours(age)}, message)
