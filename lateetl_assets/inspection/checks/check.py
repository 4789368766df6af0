"""A check, and what it measures."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache

from lateetl_assets.errors import LateEtlError
from lateetl_assets.inspection.ages import Timer
from lateetl_assets.inspection.checks.survey import PlainRow, Survey
from lateetl_assets.inspection.wording import without_values
from lateetl_assets.model.clock import utc_now
from lateetl_assets.model.quality import Severity
from lateetl_assets.model.tables import StarTable
from lateetl_assets.warehouse.opening import Warehouse


@dataclass(frozen=True)
class Measurement:
    """It may name keys, files and totals, but no value of an attribute: it is kept in Dagster's event log."""

    passed: bool
    # The same names in every measurement of a check, so that each can be plotted over time.
    figures: dict[str, int | float]
    message: str
    # The worst keys, rows or files, if it failed. The queue lists its keys either way.
    worst: list[PlainRow] = field(default_factory=list)
    # The table or command that has all of those.
    listed_in: str | None = None


Gauge = Callable[[Survey], Measurement]


@dataclass(frozen=True)
class Check:
    table: StarTable = field(repr=False)
    # Letters, digits and _, and unique within its table.
    name: str
    description: str
    severity: Severity
    gauge: Gauge = field(repr=False)
    timer: Timer | None = field(default=None, repr=False)
    # The model itself makes it an error, so it fails a load and holds back publishing.
    is_gate: bool = False

    def measure(self, warehouse: Warehouse, now: datetime | None = None) -> Measurement:
        """`now`, in zone-less UTC, is the time up to which ages are counted."""
        return _measure(self, Survey(warehouse, self.table, now or utc_now()))


def measure_all(checks: Iterable[Check], warehouse: Warehouse, now: datetime) -> Iterator[Measurement]:
    """The checks of a table share what they read. One that cannot be measured fails, and stops no other."""
    survey_of = cache(lambda table: Survey(warehouse, table, now))
    for check in checks:
        try:
            yield _measure(check, survey_of(check.table))
        except LateEtlError as error:
            yield Measurement(False, {}, f"It could not be measured: {without_values(str(error))}")


def deadlines(checks: Iterable[Check], warehouse: Warehouse) -> Iterator[tuple[Check, datetime]]:
    """The time after which each check fails by age, if nothing is loaded. Each costs at most one `min`."""
    for check in checks:
        if deadline := check.timer and check.timer.deadline(warehouse):
            yield check, deadline


def next_turn(checks: Iterable[Check], warehouse: Warehouse, now: datetime) -> datetime | None:
    """The first second at which a check that is within its age at `now` fails, if nothing is loaded."""
    coming = [deadline for _, deadline in deadlines(checks, warehouse) if deadline >= now]
    return min(coming) + timedelta(seconds=1) if coming else None


def in_hours(age: timedelta) -> float:
    return round(age / timedelta(hours=1), 2)


def _measure(check: Check, survey: Survey) -> Measurement:
    if survey.warehouse.is_new:
        return Measurement(True, {}, "Nothing has been loaded yet")
    return check.gauge(survey)
