"""Why a row was replaced, as far as it and the row that took its place can tell."""

from lateetl_assets.audit.indicators import KEYS_PER_EXECUTION
from lateetl_assets.changes.replaced import Past
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.tables import FactTable
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Hole, Sql, comparable, numbered, sql, template


def with_their_causes(past: Past, replaced: Sql, key: int, *, is_rebuilt: bool) -> Sql:
    """The rows that an execution replaced, as they are kept."""
    bounds = {"first": key, "last": key + KEYS_PER_EXECUTION - 1}
    holes: dict[str, Hole] = {
        "replaced": replaced,
        "column": past.table.columns,
        "replaced_key": key,
        "written": where(past.present, "$stamp BETWEEN $first AND $last", stamp=past.stamp, **bounds),
        "identity": past.identity,
        "successor": past.successor,
        "is_rebuilt": is_rebuilt,
    }
    table = past.table
    return _of_facts(table, holes) if isinstance(table, FactTable) else _of_versions(table, holes)


def _of_facts(fact: FactTable, holes: dict[str, Hole]) -> Sql:
    parts = [share.part.name for share in fact.shares]
    # The row names the same key as before, and that stands for another member. It may have to wait for that.
    moved = """
        itself._state IN ('active', 'queued', 'discarded')
        AND all_of(itself.$named = former.$named) AND any_of(itself.$key <> former.$key)
    """
    is_aliased = [
        sql(moved, named=link.named, key=comparable(link.key)) for link in fact.links if link.aliases
    ]
    return template(
        "changes/causes_of_facts",
        is_aliased=is_aliased,
        itself=["itself"] * bool(is_aliased),
        grain=comparable(fact.grain),
        part_of_grain=numbered("part", fact.grain),
        value=[name for name in fact.shown if name not in parts],
        key=fact.member_keys,
        part=parts,
        missing=[lookup.missing for lookup in fact.lookups],
        **holes,
    )


def _of_versions(dimension: DimensionTable, holes: dict[str, Hole]) -> Sql:
    return template(
        "changes/causes_of_versions",
        surrogate_key=dimension.surrogate_key,
        tracked=dimension.tracked,
        attribute=[*dimension.key, *dimension.attributes],
        link_key=dimension.pointers,
        **holes,
    )
