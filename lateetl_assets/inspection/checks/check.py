"""A check, and what it measures."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache

from lateetl_assets.errors import LateEtlError
from lateetl_assets.inspection.checks.survey import PlainRow, Survey
from lateetl_assets.model.clock import utc_now
from lateetl_assets.model.quality import Severity
from lateetl_assets.model.tables import StarTable
from lateetl_assets.warehouse.opening import Warehouse


@dataclass(frozen=True)
class Measurement:
    passed: bool
    # The same names in every measurement of a check, so that each can be plotted over time.
    figures: dict[str, int | float]
    message: str
    # The worst keys, rows or files, if it failed.
    worst: list[PlainRow] = field(default_factory=list)


Gauge = Callable[[Survey], Measurement]


@dataclass(frozen=True)
class Check:
    table: StarTable = field(repr=False)
    # Letters, digits and _, and unique within its table.
    name: str
    description: str
    severity: Severity
    gauge: Gauge = field(repr=False)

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
            yield Measurement(False, {}, f"It could not be measured: {error}")


def _measure(check: Check, survey: Survey) -> Measurement:
    if survey.warehouse.is_new:
        return Measurement(True, {}, "Nothing has been loaded yet")
    return check.gauge(survey)
