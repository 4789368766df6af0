"""How each table stands. All but the ages are read from the stored state, at the same cost for any size."""

import json
from dataclasses import asdict, dataclass, field, fields
from datetime import datetime
from typing import Any, Literal, TypeVar

from lateetl_assets.inspection.ages import timers
from lateetl_assets.model.clock import utc_now
from lateetl_assets.model.tables import StarTable
from lateetl_assets.operations.unfinished import unfinished_run
from lateetl_assets.schema.applied import applied_star
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.state import State

Condition = Literal["not loaded", "up to date", "behind", "refused", "waiting", "failed"]


@dataclass(frozen=True, kw_only=True)
class TableStatus:
    received: int = 0
    duplicate: int = 0
    queued: int = 0
    discarded: int = 0
    rejected: int = 0
    # The most pressing of the next four matters.
    condition: Condition = "not loaded"
    # Why its last load failed.
    failure: str | None = None
    # Why it cannot load: a table that it looks things up in has a refused file or a failed load.
    waiting: str | None = None
    # Path -> reason.
    refused: dict[str, str] = field(default_factory=dict)
    # The tables, or the model, whose changes its next load will catch up with.
    behind: list[str] = field(default_factory=list)
    # The checks that fail by age, and since when: `freshness`, `queue` and `overdue_members`.
    overdue: dict[str, datetime] = field(default_factory=dict)
    # When it last had work, and when its next queued row runs out of max_wait. Both are in UTC.
    loaded_at: datetime | None = None
    next_expiry: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class FactStatus(TableStatus):
    """received = active + superseded + duplicate + deleted + queued + discarded + rejected"""

    active: int = 0
    superseded: int = 0
    deleted: int = 0
    # Rows that replaced a different one of the same grain and version in the same file.
    conflicts: int = 0
    # Active facts whose correction is queued, discarded or rejected.
    held_back: int = 0


@dataclass(frozen=True, kw_only=True)
class DimensionStatus(TableStatus):
    members: int = 0
    versions: int = 0
    inferred: int = 0
    # Members whose current version is a deletion.
    deleted: int = 0
    # Records whose effective time was defaulted.
    undated: int = 0
    # Members that are above each other in a hierarchy.
    in_circles: int = 0


@dataclass(frozen=True)
class Status:
    facts: dict[str, FactStatus]
    dimensions: dict[str, DimensionStatus]
    # Nothing has been loaded yet.
    is_new: bool = False
    # The model differs from that of the last load.
    model_changed: bool = False
    # The load that is running. The figures are those that it last committed.
    busy_with: str | None = None
    # The start of a run that was killed. What it had not committed is left for the next load.
    stopped_run_at: datetime | None = None

    @property
    def tables(self) -> dict[str, TableStatus]:
        return {**self.dimensions, **self.facts}

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2, default=datetime.isoformat)


_Kind = TypeVar("_Kind", bound=TableStatus)


def status(warehouse: Warehouse, now: datetime | None = None) -> Status:
    star, unfinished, now = warehouse.star, unfinished_run(warehouse), now or utc_now()
    return Status(
        {name: _of(FactStatus, each, warehouse, now) for name, each in star.facts.items()},
        {name: _of(DimensionStatus, each, warehouse, now) for name, each in star.dimensions.items()},
        is_new=warehouse.is_new,
        model_changed=model_changed(warehouse),
        busy_with=warehouse.busy_with,
        stopped_run_at=unfinished.now if unfinished and not warehouse.busy_with else None,
    )


def model_changed(warehouse: Warehouse) -> bool:
    """Another release may have given the same declarations another version."""
    return (applied_star(warehouse) or warehouse.star).version != warehouse.star.version


def behind(table: StarTable, state: State) -> list[str]:
    """What has changed since the table last loaded. With no rows, it has nothing to bring up to date."""
    own = state.of(table.name)
    if not own.received:
        return []
    changed = [each.name for each in table.inputs if state.is_behind(table.name, each.name)]
    return changed + ["the model"] * own.needs_rebuild


def _of(kind: type[_Kind], table: StarTable, warehouse: Warehouse, now: datetime) -> _Kind:
    state = warehouse.state
    own = state.of(table.name)
    totals = own.totals
    about: dict[str, Any] = {each.name: totals[each.name] for each in fields(kind) if each.name in totals}
    waiting = state.obstacle(table)
    lagging = behind(table, state)
    matters: dict[Condition, object] = {
        "failed": own.failure,
        "waiting": waiting,
        "refused": own.refusals,
        "behind": lagging,
        "up to date": own.loaded_at or own.counts,
    }
    return kind(
        **about,
        condition=next((name for name, holds in matters.items() if holds), "not loaded"),
        failure=own.failure,
        waiting=waiting,
        refused=own.refusals,
        behind=lagging,
        overdue=_overdue(table, warehouse, now),
        loaded_at=_time(own.loaded_at),
        next_expiry=_time(own.next_expiry),
    )


def _overdue(table: StarTable, warehouse: Warehouse, now: datetime) -> dict[str, datetime]:
    """While a load runs, no table can be read."""
    if warehouse.busy_with:
        return {}
    deadlines = {name: timer.deadline(warehouse) for name, timer in timers(table)}
    return {name: deadline for name, deadline in deadlines.items() if deadline and deadline < now}


def _time(stored: str | None) -> datetime | None:
    return datetime.fromisoformat(stored) if stored else None
