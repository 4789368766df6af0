"""From a member's records to its versions.

The history of each member with news is worked out afresh from all its records, which is what makes
their order of arrival irrelevant, and only the difference from the stored versions is written.
"""

from datetime import timedelta

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import Indicator, flags, flags_of
from lateetl_assets.dimensions.outriggers import follow_histories
from lateetl_assets.dimensions.partial_records import whole_records
from lateetl_assets.dimensions.profiles import rebuild_profiles
from lateetl_assets.dimensions.spans import of_members, spans
from lateetl_assets.dimensions.time import BEGINNING, END, within_history
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.layout import Columns, suffixed
from lateetl_assets.model.types import DATE, TIMESTAMP, TableColumn
from lateetl_assets.warehouse.engine import Engine, WorkTable
from lateetl_assets.warehouse.relations import among, not_among
from lateetl_assets.warehouse.sql import (
    Hole,
    Sql,
    Value,
    comparable,
    names_of,
    numbered,
    select,
    sql,
    template,
    union_all,
)

# Past this many records for one member, checking each fact against each version costs more than sorting.
LONG_HISTORY = 200
# The indicators that come from a record, and not from the dimension's own references.
_OF_RECORDS = ~(Indicator.has_unknown_member | Indicator.has_inferred_member | Indicator.was_rekeyed)


def rebuild_history(dimension: DimensionTable, members: str | None, execution: Execution) -> int:
    """Bring these members' versions, or with None everyone's, into line with their records."""
    timeline = timeline_of(dimension, members, execution.engine)
    moved = rebuild_profiles(dimension, timeline, members, execution) if dimension.has_profiles else 0
    differences = template(
        "dimensions/changes",
        wanted=follow_histories(dimension, _versions(dimension, timeline)),
        stored=of_members(dimension.table, dimension, members),
        surrogate_key=dimension.surrogate_key,
        key=comparable(dimension.key),
        value=[*dimension.key, *dimension.attributes],
        link_key=dimension.pointers,
        stored_flags=flags_of("updated_audit_key", _OF_RECORDS),
        highest_key=execution.state.highest_key(dimension.table),
        first_key=execution.key,
        end=END,
    )
    if changes := execution.engine.work_table("versions", differences):
        _write(dimension, changes, execution)
    return changes.rows + moved


def _write(dimension: DimensionTable, changes: WorkTable, execution: Execution) -> None:
    engine, state = execution.engine, execution.table_state
    summary = template("dimensions/summarise_changes", changes=changes.name)
    [(new_versions, has_retired, most_records)] = engine.rows(summary)
    followed = (execution.state.of(link.target.name).has_long_histories for link in dimension.followed)
    state.has_long_histories |= (most_records or 0) > LONG_HISTORY or any(followed)
    state.has_retired_versions |= has_retired
    execution.state.issue_keys(dimension.table, new_versions)
    if new_versions < changes.rows:
        engine.replace(dimension.table, dimension.columns, [dimension.surrogate_key], changes.name)
    else:
        engine.insert(dimension.table, dimension.columns, changes.name)


def _spelled(dimension: DimensionTable) -> tuple[Columns, list[str]]:
    """Key columns that are compared in lower case, and the names under which their spelling travels."""
    folded = tuple(column for column in dimension.key if column.ignore_case)
    return folded, [f"_{column.name}_spelled" for column in folded]


def timeline_of(dimension: DimensionTable, members: str | None, engine: Engine) -> Sql:
    """One record for each member and time. Several steps read it, so chosen members are copied out."""
    folded, spelled = _spelled(dimension)
    attributes = dimension.of_type(0, 1, 2, 3, 4, 5, 6)
    theirs, stages = dimension.records, numbered("_version", dimension.version_at)
    if members:
        theirs = engine.work_table("records", among(theirs, dimension.key, members)).name
    is_undated = sql("$flag <> 0", flag=flags_of("audit_key", Indicator.has_defaulted_date))
    records = template(
        "dimensions/timeline",
        records=whole_records(dimension, theirs),
        key=dimension.key,
        compared_key=comparable(dimension.key),
        folded=folded,
        spelled=spelled,
        attribute=attributes,
        version=dimension.version_at,
        stage=stages,
        time=within_history("_effective_at"),
        # A record's own flag is for its values, so that another model can date it anew.
        flags=flags({Indicator.is_adjusted: is_undated}, flags_of("audit_key")),
    )
    if stages and not (dimension.declared.effective_at or dimension.is_snapshot or dimension.merge):
        holes: dict[str, Hole] = {"key": dimension.key, "stage": stages, "column": names_of(records)}
        records = template("dimensions/newest_versions", records=records, **holes)
    standing = _without_ties(dimension, records, stages, engine)
    if not (ends_at := dimension.declared.ends_at):
        return standing
    tick = timedelta(days=1) if dimension.column(ends_at).type == DATE else timedelta(seconds=1)
    # A local day can be an hour longer than 24.
    tolerance = tick + timedelta(hours=1) * (tick.days > 0)
    return template(
        "dimensions/endings",
        timeline=standing,
        key=dimension.key,
        value=[*spelled, *attributes],
        tick=int(tick.total_seconds()),
        tolerance=int(tolerance.total_seconds()),
    )


def _without_ties(dimension: DimensionTable, records: Sql, stages: list[str], engine: Engine) -> Sql:
    names = names_of(records)
    values = [
        "_has_values",
        *_spelled(dimension)[1],
        *(each.name for each in dimension.of_type(0, 1, 2, 3, 4, 5, 6)),
    ]
    own = [name for name in names if name not in values]
    ties = template(
        "dimensions/ties", records=records, key=dimension.key, stage=stages, own=own, value=values
    )
    if not (winners := engine.work_table("ties", ties)):
        return records
    moment = (*dimension.key, TableColumn("_at", TIMESTAMP))
    return union_all(
        [not_among(records, moment, winners.name), select({name: name for name in names}, winners.name)]
    )


def _members(dimension: DimensionTable, timeline: Sql) -> Sql:
    """The attributes that are the same on all of a member's versions."""
    overwritten: list[Value] = [*_spelled(dimension)[1], *dimension.of_type(1, 3)]
    members = template(
        "dimensions/members",
        timeline=timeline,
        key=dimension.key,
        original=dimension.of_type(0),
        latest=[*overwritten, *dimension.of_type(6)],
        latest_name=[*overwritten, *suffixed(dimension.of_type(6), "_current")],
    )
    if remembered := dimension.of_type(3) + dimension.of_type(6):
        members = template(
            "dimensions/previous_values",
            members=members,
            timeline=timeline,
            key=dimension.key,
            attribute=remembered,
            current=[*dimension.of_type(3), *suffixed(dimension.of_type(6), "_current")],
            previous=suffixed(remembered, "_previous"),
        )
    if dimension.of_type(5):
        members = template(
            "dimensions/current_profile",
            members=members,
            spans=dimension.profile_spans,
            key=dimension.key,
            profile_key=dimension.profile_key,
            end=END,
        )
    return members


def _versions(dimension: DimensionTable, timeline: Sql) -> Sql:
    tracked = dimension.tracked
    spelled = dict(zip(*_spelled(dimension), strict=True))
    names: dict[str, Value] = {column.name: spelled.get(column, column) for column in dimension.key}
    names |= {column.name: column for column in dimension.attributes if column not in tracked}
    holes: dict[str, Hole] = {
        "members": _members(dimension, timeline),
        "value": [*names.values()],
        "name": [*names],
    }
    if not tracked:
        return template("dimensions/single_version", beginning=BEGINNING, end=END, **holes)
    versions = spans(dimension, timeline, tracked)
    return template(
        "dimensions/versions", spans=versions, key=dimension.key, tracked=tracked, end=END, **holes
    )
