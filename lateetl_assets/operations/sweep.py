"""Clean-up: versions that a correction made redundant go once nothing points to them."""

from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import sql


def sweep(warehouse: Warehouse) -> None:
    """A table that has caught up with a dimension has let go of its retired versions: no scan is needed."""
    star, state = warehouse.star, warehouse.state
    for dimension in star.dimensions.values():
        own = state.of(dimension.name)
        dependants = (state.of(table.name) for table in star.tables.values() if dimension in table.inputs)
        if own.has_retired_versions and all(each.seen_key > own.changed_key for each in dependants):
            with warehouse.transaction():
                _drop_retired(warehouse, dimension)
                own.has_retired_versions = False
                state.put(dimension.name, own)


def _drop_retired(warehouse: Warehouse, dimension: DimensionTable) -> None:
    engine, retired = warehouse.engine, where(dimension.table, "valid_from = valid_to")
    if dimension in warehouse.star.grouped:
        holding = "SELECT $group_key FROM $bridge WHERE $key IN (SELECT $key FROM $retired AS retired)"
        holes = {"group_key": dimension.group_key, "bridge": dimension.bridge, "key": dimension.surrogate_key}
        if groups := engine.work_table("retired_groups", sql(holding, retired=retired, **holes)):
            for table in (dimension.bridge, dimension.groups):
                engine.delete(table, [dimension.group_key], groups.name)
    for bridge in dimension.hierarchies:
        engine.delete(bridge, [dimension.surrogate_key], retired)
    engine.run(sql("DELETE FROM $dimension WHERE valid_from = valid_to", dimension=dimension.table))
