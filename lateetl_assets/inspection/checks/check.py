"""A check, and what it measures."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from lateetl_assets.audit.execution import utc_now
from lateetl_assets.model.quality import Severity
from lateetl_assets.warehouse.opening import Warehouse

# A row of a table that holds only text, numbers, booleans and None, so that it can be stored as JSON.
PlainRow = dict[str, Any]


@dataclass(frozen=True)
class Measurement:
    passed: bool
    # The same names in every measurement of a check, so that each can be plotted over time.
    figures: dict[str, int | float]
    message: str
    # The worst keys, rows or files, if it failed.
    worst: list[PlainRow] = field(default_factory=list)


Gauge = Callable[[Warehouse, datetime], Measurement]


@dataclass(frozen=True)
class Check:
    # Letters, digits and _, and unique within its table.
    name: str
    description: str
    severity: Severity
    gauge: Gauge = field(repr=False)

    def measure(self, warehouse: Warehouse, now: datetime | None = None) -> Measurement:
        """`now`, in zone-less UTC, is the time up to which ages are counted."""
        if warehouse.is_new:
            return Measurement(True, {}, "Nothing has been loaded yet")
        return self.gauge(warehouse, now or utc_now())
