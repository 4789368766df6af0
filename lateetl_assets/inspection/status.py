"""How each table stands. It is read from the stored state, so it costs the same however large the facts are."""

import json
from dataclasses import asdict, dataclass, field, fields
from datetime import datetime
from typing import Any, Literal, TypeVar

from lateetl_assets.audit.ledger import Ledger
from lateetl_assets.model.tables import StarTable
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
    # The most pressing of the matters below.
    condition: Condition = "not loaded"
    # Why its last load failed.
    failure: str | None = None
    # Why it cannot load: a table that it looks things up in has a refused file or a failed load.
    waiting: str | None = None
    # Path -> reason.
    refused: dict[str, str] = field(default_factory=dict)
    # The tables, or the model, whose changes its next load will catch up with.
    behind: list[str] = field(default_factory=list)
    # When the next queued row runs out of max_wait, in UTC.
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

    @property
    def tables(self) -> dict[str, TableStatus]:
        return {**self.dimensions, **self.facts}

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2, default=datetime.isoformat)


_Kind = TypeVar("_Kind", bound=TableStatus)


def status(warehouse: Warehouse) -> Status:
    star = warehouse.star
    ledger = None if warehouse.is_new or warehouse.busy_with else Ledger(warehouse.engine)
    return Status(
        {name: _of(FactStatus, each, warehouse.state, ledger) for name, each in star.facts.items()},
        {name: _of(DimensionStatus, each, warehouse.state, ledger) for name, each in star.dimensions.items()},
        is_new=warehouse.is_new,
        model_changed=model_changed(warehouse),
        busy_with=warehouse.busy_with,
    )


def model_changed(warehouse: Warehouse) -> bool:
    return warehouse.state.get("model version") not in (None, warehouse.star.version)


def behind(table: StarTable, state: State) -> list[str]:
    """What has changed since the table last loaded."""
    own = state.of(table.name)
    changed = [each.name for each in table.inputs if 0 < state.of(each.name).changed_key >= own.seen_key]
    return changed + ["the model"] * own.needs_rebuild


def _of(kind: type[_Kind], table: StarTable, state: State, ledger: Ledger | None) -> _Kind:
    own, totals = state.of(table.name), state.of(table.name).totals
    about: dict[str, Any] = {each.name: totals[each.name] for each in fields(kind) if each.name in totals}
    refused = ledger.refusals(table.name) if ledger else {}
    waiting = _obstacle(table, state, ledger) if ledger else None
    lagging = behind(table, state) if own.received else []
    matters: dict[Condition, object] = {
        "failed": own.failure,
        "waiting": waiting,
        "refused": refused,
        "behind": lagging,
        "up to date": own.received or own.counts,
    }
    return kind(
        **about,
        condition=next((name for name, holds in matters.items() if holds), "not loaded"),
        failure=own.failure,
        waiting=waiting,
        refused=refused,
        behind=lagging,
        next_expiry=datetime.fromisoformat(own.next_expiry) if own.next_expiry else None,
    )


def _obstacle(table: StarTable, state: State, ledger: Ledger) -> str | None:
    for needed in table.inputs:
        if refusals := ledger.refusals(needed.name):
            return f"{needed.name} has a refused file, {next(iter(refusals))}"
        if state.of(needed.name).failure:
            return f"the last load of {needed.name} failed"
        if obstacle := _obstacle(needed, state, ledger):
            return obstacle
    return None
