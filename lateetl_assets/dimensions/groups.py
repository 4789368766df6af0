"""Groups of members, and the bridge that lists them. A group never changes: facts move to another."""

from lateetl_assets.audit.execution import Execution
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.layout import Columns, keys_named
from lateetl_assets.model.types import DOUBLE, INTEGER, TEXT, ColumnType, TableColumn, table_columns
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, comparable, select, template

# Exact, so that weights add up to 1 and not nearly. Over 18 digits, so that amount * weight cannot overflow.
WEIGHT = ColumnType("decimal", 19, 9)


def group_tables(dimension: DimensionTable) -> dict[str, Columns]:
    qualities = table_columns(role=TEXT, rank=INTEGER)
    signature = TableColumn("signature", TEXT)
    return {
        dimension.bridge: (
            *keys_named(dimension.group_key, dimension.surrogate_key),
            *qualities,
            TableColumn("weight", WEIGHT),
        ),
        dimension.groups: (*keys_named(dimension.group_key), signature),
        dimension.entry_lists: (signature, *entry_key(dimension), *qualities, TableColumn("weight", DOUBLE)),
    }


def entry_key(dimension: DimensionTable) -> Columns:
    """The natural key in a list of entries, under names that cannot clash with role, rank or weight."""
    return tuple(TableColumn(f"key_{n}", part.type, part.ignore_case) for n, part in enumerate(dimension.key))


def find_groups(dimension: DimensionTable, entries: Value, execution: Execution) -> Sql:
    """Find or make the `group_key` of each `_list_id` in `entries`, whose members are in `member_key`."""
    engine = execution.engine
    weighing = template(
        "dimensions/weigh_entries",
        entries=entries,
        key=comparable(entry_key(dimension)),
        # Running totals take longer than all the rest.
        has_weights=engine.has_rows(where(dimension.entry_lists, "weight IS NOT NULL")),
    )
    weighed = engine.work_table("weighed", weighing).name
    keying = template(
        "dimensions/key_groups",
        entries=weighed,
        groups=dimension.groups,
        group_key=dimension.group_key,
        highest_key=execution.state.highest_key(dimension.groups),
    )
    keyed = engine.work_table("keyed", keying).name
    tables, founders = group_tables(dimension), where(keyed, "_founds")
    if founded := engine.insert(dimension.groups, tables[dimension.groups], founders):
        bridge = template(
            "dimensions/bridge",
            groups=founders,
            entries=weighed,
            group_key=dimension.group_key,
            surrogate_key=dimension.surrogate_key,
        )
        engine.insert(dimension.bridge, tables[dimension.bridge], bridge)
        execution.state.issue_keys(dimension.groups, founded)
    engine.narrow(weighed, "_list_id")
    engine.narrow(keyed, "_list_id", dimension.group_key)
    return select({"_list_id": "_list_id", "group_key": dimension.group_key}, keyed)
