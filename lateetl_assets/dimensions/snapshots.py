"""Full snapshots, in any order, stored as the records of what changed.

The stored records always give each member's state at every snapshot received. A snapshot that slots in
between two others therefore writes its own differences, and restates what the next one said.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import KEYS_PER_EXECUTION
from lateetl_assets.dimensions.records import first_state, record_columns, value_columns
from lateetl_assets.model.tables import DimensionTable
from lateetl_assets.model.types import INTEGER, TIMESTAMP, table_columns
from lateetl_assets.warehouse.engine import values
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Hole, Sql, Value, comparable, template

_SNAPSHOT_COLUMNS = table_columns(_effective_at=TIMESTAMP, datafeed_key=INTEGER)


@dataclass(frozen=True, order=True)
class Snapshot:
    """Of two with the same time, the later delivery is the later snapshot."""

    taken_at: datetime
    datafeed_key: int


def add_snapshot(
    dimension: DimensionTable,
    snapshot: Snapshot,
    others: Sequence[Snapshot],
    records: Value,
    rejected: Value,
    execution: Execution,
) -> str | None:
    """Store one snapshot's `records`, or say why it is refused. `rejected` has its bad rows, as staged."""
    engine = execution.engine
    if not engine.has_rows(records):
        return "the snapshot has no rows that can be read, so it would delete every member"
    compared = _compare(dimension, snapshot, records, rejected, execution)
    deleted = engine.count(where(compared, "_is_change AND _line IS NULL"))
    before = template("dimensions/state_at_snapshot", **_holes(dimension, snapshot, execution))
    living = engine.count(where(before, "NOT _is_deleted")) if deleted else 0
    if deleted > dimension.declared.max_deleted * living:
        return (
            f"the snapshot would delete {deleted:,} of the {living:,} members in the one before it. "
            f"If that is right, raise max_deleted from {dimension.declared.max_deleted}"
        )
    _store(dimension, snapshot, others, compared, execution)
    return None


def amend_snapshot(
    dimension: DimensionTable,
    snapshot: Snapshot,
    others: Sequence[Snapshot],
    records: Value,
    rejected: Value,
    execution: Execution,
) -> None:
    """Add to a stored snapshot the `records` that were rejected from it and can now be read."""
    execution.engine.delete(dimension.records, ["datafeed_key", *comparable(dimension.key)], records)
    compared = _compare(dimension, snapshot, records, rejected, execution)
    _store(dimension, snapshot, others, where(compared, "_line IS NOT NULL"), execution)


def _compare(
    dimension: DimensionTable, snapshot: Snapshot, records: Value, rejected: Value, execution: Execution
) -> str:
    holes = _holes(dimension, snapshot, execution)
    before = template("dimensions/state_at_snapshot", **holes)
    holes |= {"before": before, "snapshot": records, "rejected": rejected, "first_part": dimension.key[0]}
    differences = where(template("dimensions/compare_snapshot", **holes), "_is_change OR _is_excused")
    return execution.engine.work_table("snapshot", differences).name


def _store(
    dimension: DimensionTable,
    snapshot: Snapshot,
    others: Sequence[Snapshot],
    compared: Value,
    execution: Execution,
) -> None:
    holes = _holes(dimension, snapshot, execution) | {"compared": compared}
    _restate(dimension, snapshot, others, template("dimensions/displaced", **holes), execution)
    changes = template("dimensions/snapshot_records", **holes)
    execution.engine.insert(dimension.records, record_columns(dimension), changes)


def hand_on_snapshot(
    dimension: DimensionTable, snapshot: Snapshot, others: Sequence[Snapshot], execution: Execution
) -> None:
    """Before a snapshot's records are removed, restate those that later snapshots relied on."""
    own = where(dimension.records, "datafeed_key = $key AND _state <> 'excused'", key=snapshot.datafeed_key)
    _restate(dimension, snapshot, others, own, execution)


def _restate(
    dimension: DimensionTable,
    snapshot: Snapshot,
    others: Sequence[Snapshot],
    states: Sql,
    execution: Execution,
) -> None:
    if later := [(each.taken_at, each.datafeed_key) for each in others if each > snapshot]:
        holes = _holes(dimension, snapshot, execution)
        restated = template(
            "dimensions/restate", states=states, later=values(_SNAPSHOT_COLUMNS, later), **holes
        )
        execution.engine.insert(dimension.records, record_columns(dimension), restated)


def _holes(dimension: DimensionTable, snapshot: Snapshot, execution: Execution) -> dict[str, Hole]:
    attributes = value_columns(dimension)
    return {
        "records": dimension.records,
        "key": dimension.key,
        "compared_key": comparable(dimension.key),
        "value": attributes,
        "old_key": [f"_old_{column.name}" for column in dimension.key],
        "old_value": [f"_old_{column.name}" for column in attributes],
        "taken_at": snapshot.taken_at,
        "datafeed_key": snapshot.datafeed_key,
        "state": first_state(dimension),
        "now": execution.run.now,
        "first_key": execution.key,
        "stride": KEYS_PER_EXECUTION,
    }
