"""How a table stands. It is kept in the tags of its events, so sensors need not open the warehouse."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Annotated

import dagster as dg
import xxhash
from pydantic import BaseModel, BeforeValidator, PlainSerializer

from lateetl_assets.model.tables import StarTable
from lateetl_assets.orchestration import runs
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.warehouse.state import State
from lateetl_assets.words import counted

_PREFIX = "lateetl/"

# A tag's value cannot hold a colon.
_Time = Annotated[
    datetime,
    BeforeValidator(lambda time: datetime.fromisoformat(str(time))),
    PlainSerializer(lambda time: f"{time:%Y%m%dT%H%M%S.%f}"),
]


class Progress(BaseModel):
    # The audit key of the table's last real change, and the one up to which it has dealt with its inputs'.
    changed_key: int = 0
    seen_key: int = 0
    loaded_at: _Time | None = None
    # When time alone will end a row's wait, and when it will fail a check.
    next_expiry: _Time | None = None
    next_alarm: _Time | None = None
    queued: int = 0
    refused_files: int = 0
    has_failed: bool = False
    is_held: bool = False
    # A digest of the row counts, which another table's load can change by inferring members.
    counts: str = ""

    @classmethod
    def of(cls, table: StarTable, states: State, next_alarm: datetime | None) -> "Progress":
        state = states.of(table.name)
        counts = sorted((name, count) for name, count in state.totals.items() if count)
        return cls(
            changed_key=state.changed_key,
            seen_key=state.seen_key,
            loaded_at=state.loaded_at,
            next_expiry=state.next_expiry,
            next_alarm=next_alarm,
            queued=state.totals.get("queued", 0),
            refused_files=len(state.refusals),
            has_failed=bool(state.failure),
            is_held=bool(states.obstacle(table)),
            counts=xxhash.xxh3_64_hexdigest(repr(counts).encode()) if counts else "",
        )

    @property
    def tags(self) -> dict[str, str]:
        told = {"changed_key": self.changed_key, **self.model_dump(exclude_defaults=True)}
        return {_PREFIX + name: str(value) for name, value in told.items()}


def last_materialized(deployment: Deployment, instance: dg.DagsterInstance) -> dict[StarTable, Progress]:
    found = _materializations(deployment, instance)
    return {table: _latest([found.get(key)]) for key, table in deployment.tables_by_key.items()}


def last_reported(deployment: Deployment, instance: dg.DagsterInstance) -> dict[StarTable, Progress]:
    """From each table's latest materialization or observation."""
    found = _materializations(deployment, instance)
    return {
        table: _latest([found.get(key), *instance.fetch_observations(key, limit=1).records])
        for key, table in deployment.tables_by_key.items()
    }


def troubles(
    deployment: Deployment, instance: dg.DagsterInstance, reported: Mapping[StarTable, Progress]
) -> Iterator[str]:
    """What a sensor with nothing to ask for must still say, the worst first."""
    for table, progress in reported.items():
        held = ", ".join(
            each.table for each in deployment.with_dependants([table])[1:] if reported[each].is_held
        )
        consequence = f", which holds back {held}." if held else "."
        if progress.has_failed:
            yield f"The last load of {table.table} failed{consequence}"
        elif progress.refused_files:
            yield f"{table.table} has {counted(progress.refused_files, 'refused file')}{consequence}"
    if (last := runs.latest(deployment, instance)) and last.is_failure:
        yield f"The last run, {last.run_id[:8]}, failed."
    if queues := [f"{each.queued:,} in {table.table}" for table, each in reported.items() if each.queued]:
        yield f"Rows are queued: {', '.join(queues)}."
    if not any(each.counts for each in reported.values()):
        yield "No row has been loaded yet."


def _materializations(
    deployment: Deployment, instance: dg.DagsterInstance
) -> dict[dg.AssetKey, dg.EventLogRecord | None]:
    entries = (each.asset_entry for each in instance.get_asset_records(list(deployment.tables_by_key)))
    return {each.asset_key: each.last_materialization_record for each in entries}


def _latest(records: Iterable[dg.EventLogRecord | None]) -> Progress:
    """An event that someone reported by hand has no progress."""
    for record in sorted(filter(None, records), key=lambda each: -each.storage_id):
        tags = record.asset_event.tags if record.asset_event else None
        if tags and f"{_PREFIX}changed_key" in tags:
            return Progress.model_validate({name.removeprefix(_PREFIX): each for name, each in tags.items()})
    return Progress()
