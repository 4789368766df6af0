"""Members that no source delivered: Unknown, Not Applicable and inferred ones."""

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import Indicator
from lateetl_assets.dimensions.hierarchies import bridge_inferred
from lateetl_assets.dimensions.time import BEGINNING, END
from lateetl_assets.model.dimension_table import DimensionTable, Link
from lateetl_assets.model.layout import Columns
from lateetl_assets.model.types import TEXT
from lateetl_assets.warehouse.engine import Row
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, cast, comparable, sql, template

UNKNOWN = -1
NOT_APPLICABLE = -2
SPECIAL_MEMBERS = {UNKNOWN: "Unknown", NOT_APPLICABLE: "Not Applicable"}


def special_rows(columns: Columns, labelled: Columns, **fixed: object) -> list[Row]:
    """Rows -1 and -2 of a table whose first column is its key. `labelled` text columns say which is which."""
    return [
        (
            key,
            *(
                label if each in labelled and each.type == TEXT else fixed.get(each.name)
                for each in columns[1:]
            ),
        )
        for key, label in SPECIAL_MEMBERS.items()
    ]


def special_members(dimension: DimensionTable, audit_key: int) -> list[Row]:
    rows = special_rows(
        dimension.columns,
        dimension.attributes,
        valid_from=BEGINNING,
        valid_to=END,
        is_current=True,
        is_inferred=False,
        is_deleted=False,
        created_audit_key=audit_key,
        updated_audit_key=audit_key,
    )
    # Their own references lead to the same kind of member, so that no join drops them.
    onward = {dimension.columns[0].name, *onward_keys(dimension)}
    return [
        tuple(
            row[0] if column.name in onward else value
            for column, value in zip(dimension.columns, row, strict=True)
        )
        for row in rows
    ]


def onward_keys(dimension: DimensionTable) -> list[str]:
    return [
        *(link.surrogate_key for link in dimension.links),
        *[dimension.profile_key] * bool(dimension.of_type(5)),
    ]


def key_when_empty(link: Link) -> int:
    return NOT_APPLICABLE if link.when_empty == "not_applicable" else UNKNOWN


def spelled_key(key: Columns) -> Sql:
    """A natural key as text, for people to read."""
    first, *others = (cast(part, TEXT) for part in key)
    for other in others:
        first = sql("$first || ', ' || $other", first=first, other=other)
    return first


def changed_versions(dimension: DimensionTable, execution: Execution) -> Sql:
    """The real versions written since the execution's table last caught up."""
    condition = "updated_audit_key >= $seen AND NOT is_inferred"
    return where(dimension.table, condition, seen=execution.table_state.seen_key)


def infer_members(dimension: DimensionTable, rows: Value, key: Columns, execution: Execution) -> None:
    """Give a placeholder to each key in `rows` that the dimension lacks."""
    audit_key = execution.key + Indicator.has_inferred_member
    inferred = execution.engine.run(
        template(
            "dimensions/infer",
            dimension=dimension.table,
            surrogate_key=dimension.surrogate_key,
            key=dimension.key,
            member_key=comparable(dimension.key),
            onward_key=onward_keys(dimension),
            rows=rows,
            spelled=key,
            wanted=comparable(key),
            highest_key=execution.state.highest_key(dimension.table),
            audit_key=int(audit_key),
            beginning=BEGINNING,
            end=END,
        )
    )
    if inferred:
        bridge_inferred(dimension, execution.state.highest_key(dimension.table), execution)
        execution.state.issue_keys(dimension.table, inferred)
        execution.counts["members_inferred"] += inferred
        execution.stamped({int(audit_key): 0})
        state = execution.state.of(dimension.name)
        for name in ("members", "versions", "inferred"):
            state.counts[name] = state.counts.get(name, 0) + inferred
        execution.state.put(dimension.name, state)
