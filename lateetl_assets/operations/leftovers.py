"""Members and profiles that only retracted or forgotten rows called for."""

from collections.abc import Collection, Iterator

from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.star import Star
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import is_in, where
from lateetl_assets.warehouse.sql import Sql, select, sql, template, union_all


def retire_unused_inferred(
    dimension: DimensionTable, datafeed_keys: Collection[int], warehouse: Warehouse
) -> None:
    """Only those that were inferred for these deliveries. The sweep then removes them and their groups."""
    state, users = warehouse.state.of(dimension.name), list(_used_members(dimension, warehouse.star))
    if not (users and state.counts.get("inferred")):
        return
    retiring = template(
        "operations/retire_inferred",
        dimension=dimension.table,
        key=dimension.surrogate_key,
        is_caused=is_in("source_datafeed_key", sorted(datafeed_keys)),
        used=union_all(users),
    )
    if retired := warehouse.engine.run(retiring):
        state.counts |= {name: state.counts[name] - retired for name in ("members", "versions", "inferred")}
        state.has_retired_versions = True
        warehouse.state.put(dimension.name, state)


def drop_unused_profiles(dimension: DimensionTable, warehouse: Warehouse) -> None:
    """For use once the facts have caught up, when they point only to profiles that some member had."""
    if dimension.has_profiles:
        unused = """
            DELETE FROM $profiles
            WHERE $key > 0 AND NOT EXISTS (SELECT 1 FROM $spans AS span WHERE span.$key = $profiles.$key)
        """
        holes = {"profiles": dimension.profiles, "spans": dimension.profile_spans}
        warehouse.engine.run(sql(unused, key=dimension.profile_key, **holes))


def _used_members(dimension: DimensionTable, star: Star) -> Iterator[Sql]:
    for other in star.dimensions.values():
        for link in (each for each in other.links if each.target is dimension):
            yield select({"member_key": link.surrogate_key}, where(other.table, "valid_from < valid_to"))
    for fact in star.facts.values():
        for link in (each for each in fact.links if each.target is dimension):
            yield select({"member_key": link.surrogate_key}, fact.rows)
        for link in (each for each in fact.groups if each.target is dimension):
            holes = {"group_key": dimension.group_key, "own_key": link.surrogate_key, "rows": fact.rows}
            bridged = where(dimension.bridge, "$group_key IN (SELECT $own_key FROM $rows)", **holes)
            yield select({"member_key": dimension.surrogate_key}, bridged)
