"""The bridge of a dimension that refers to itself: who is above each member now, and how far.

Every version of a member is in it, so that no fact drops out of a join. Every ancestor is a current version.
"""

from itertools import count

from lateetl_assets.audit.execution import Execution
from lateetl_assets.model.dimension_table import DimensionTable, Link
from lateetl_assets.model.layout import Columns, keys_named
from lateetl_assets.model.types import INTEGER
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.relations import among, not_among, where
from lateetl_assets.warehouse.sql import Sql, cast, comparable, select, template


def bridge_columns(dimension: DimensionTable) -> Columns:
    return keys_named(dimension.surrogate_key, "ancestor_key", "depth")


def places(link: Link) -> Sql:
    """Each version's `_own_key`, with the `_current_key` and `_parent_key` of its member."""
    dimension = link.target
    return template(
        "dimensions/places",
        dimension=dimension.table,
        surrogate_key=dimension.surrogate_key,
        key=comparable(dimension.key),
        link_key=link.surrogate_key,
    )


def update_bridges(dimension: DimensionTable, engine: Engine) -> None:
    """Work out the ancestors of those who moved and those under them, and write the difference."""
    columns = bridge_columns(dimension)
    for bridge, link in dimension.hierarchies.items():
        moved = template("dimensions/moved_places", places=places(link), bridge=bridge, key=columns[0])
        if paths := engine.work_table("paths", _on_level_0(dimension, moved, "_own_key", "_current_key")):
            _climb(link, paths.name, engine)
            stored = among(bridge, columns[:1], paths.name)
            if lost := engine.work_table("lost_paths", not_among(stored, columns, paths.name)):
                engine.delete(bridge, columns, lost.name)
            engine.insert(bridge, columns, not_among(paths.name, columns, bridge))


def bridge_inferred(dimension: DimensionTable, above_key: int, execution: Execution) -> None:
    """Nothing is known to be above a member that was inferred a moment ago."""
    key = dimension.surrogate_key
    for bridge in dimension.hierarchies:
        inferred = where(dimension.table, "$key > $above", key=key, above=above_key)
        execution.engine.insert(bridge, bridge_columns(dimension), _on_level_0(dimension, inferred, key, key))


def in_circles(bridge: str, link: Link) -> Sql:
    """The current versions that are above their own parent."""
    return template("dimensions/in_circles", bridge=bridge, **_holes(link))


def count_circles(dimension: DimensionTable, engine: Engine) -> dict[str, int]:
    counts = [engine.count(in_circles(*each)) for each in dimension.hierarchies.items()]
    return {"in_circles": sum(counts)} if counts else {}


def _on_level_0(dimension: DimensionTable, rows: Sql, key: str, current_key: str) -> Sql:
    return select(
        {dimension.surrogate_key: key, "ancestor_key": current_key, "depth": cast(0, INTEGER)}, rows
    )


def _climb(link: Link, paths: str, engine: Engine) -> None:
    """Add one level at a time, because not every engine has a recursive query."""
    for depth in count():
        above = template("dimensions/next_level", paths=paths, depth=depth, **_holes(link))
        if not engine.insert(paths, bridge_columns(link.target), above):
            return


def _holes(link: Link) -> dict[str, str]:
    return {"dimension": link.target.table, "key": link.target.surrogate_key, "link_key": link.surrogate_key}
