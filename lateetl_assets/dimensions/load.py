"""The part of a dimension's load that follows the storing of its new records."""

from collections.abc import Sequence

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import Indicator, flags_of
from lateetl_assets.dimensions.aliases import point_aliases, resolve_chains
from lateetl_assets.dimensions.hierarchies import count_circles, update_bridges
from lateetl_assets.dimensions.history import rebuild_history
from lateetl_assets.dimensions.log_order import has_truncation
from lateetl_assets.dimensions.outriggers import (
    followers_of_changes,
    next_expiry,
    point_versions,
    release_records,
)
from lateetl_assets.dimensions.records import replace_undated, withdraw_records
from lateetl_assets.dimensions.spans import of_members
from lateetl_assets.model.dimension_table import AliasTable, DimensionTable
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, select, template, union_all


def update_dimension(dimension: DimensionTable, execution: Execution, also: Sequence[Value] = ()) -> None:
    """Work out the versions of members with new records, and of those whose keys are in `also`."""
    engine, state = execution.engine, execution.table_state
    if also or state.needs_rebuild:
        withdraw_records(dimension, execution)
    if dimension.links:
        release_records(dimension, execution)
        state.next_expiry = next_expiry(dimension, execution)
    chains = resolve_chains(dimension, execution) if isinstance(dimension, AliasTable) else ""
    is_for_all = state.needs_rebuild or not execution.state.highest_key(dimension.table)
    members = None if is_for_all else engine.work_table("members", _with_news(dimension, execution, also))
    if members and dimension.follows_a_log and has_truncation(dimension, members.name, engine):
        is_for_all, members = True, None
    records, changed = _count_records(dimension, execution), 0
    if is_for_all or members:
        chosen = members.name if members else None
        if dimension.declared.effective_at and (records["undated"] or records["_replaced"]):
            replace_undated(dimension, of_members(dimension.records, dimension, chosen), execution)
            records = _count_records(dimension, execution)
        changed += rebuild_history(dimension, chosen, execution)
    if dimension.links:
        # Pointing a new version can give it other indicators than it was created with.
        execution.stamped(dict.fromkeys(execution.stamps_on(dimension.table, "created_audit_key"), 0))
        changed += point_versions(dimension, execution)
    if isinstance(dimension, AliasTable):
        changed += point_aliases(dimension, chains, execution)
    if changed or state.needs_rebuild:
        update_bridges(dimension, engine)
    if changed:
        state.changed_key = execution.key
        execution.count_written(dimension.table, "updated_audit_key")
    state.counts = _count_versions(dimension, execution) | records | count_circles(dimension, engine)


def _with_news(dimension: DimensionTable, execution: Execution, also: Sequence[Value]) -> Sql:
    new_records = where(dimension.records, "audit_key >= $first_key", first_key=execution.key)
    key = {column.name: column for column in dimension.key}
    followers = followers_of_changes(dimension, execution)
    return union_all(select(key, rows) for rows in (new_records, *followers, *also))


def _count_versions(dimension: DimensionTable, execution: Execution) -> dict[str, int]:
    query = template("dimensions/count_versions", dimension=dimension.table, key=dimension.surrogate_key)
    return execution.engine.counts(query)


def _count_records(dimension: DimensionTable, execution: Execution) -> dict[str, int]:
    undated = flags_of("audit_key", Indicator.has_defaulted_date)
    return execution.engine.counts(
        template("dimensions/count_records", records=dimension.records, undated=undated)
    )
