"""The rows and references that several inspections look at."""

from collections.abc import Iterator
from typing import Any

from lateetl_assets.model.dimension_table import DimensionTable, Link
from lateetl_assets.model.lookups import GroupLink
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, names_of, select, template

Entry = dict[str, Any]

# Each row that a fact has received is in exactly one of these.
FACT_STATES = ("active", "superseded", "duplicate", "deleted", "queued", "discarded", "rejected")


def entries(engine: Engine, query: Sql) -> list[Entry]:
    names = names_of(query)
    return [dict(zip(names, row, strict=True)) for row in engine.rows(query)]


def visible_rows(table: StarTable) -> Sql:
    """A fact's active rows, or a dimension's versions."""
    if isinstance(table, FactTable):
        return where(table.rows, "_state = 'active'")
    return where(table.table, "$key > 0 AND valid_from < valid_to", key=table.surrogate_key)


def through_bridge(rows: Sql, link: Link) -> Sql:
    """Each row once for each member of its group, whose key is in `_member_key`."""
    return template(
        "inspection/through_bridge",
        rows=rows,
        link_key=link.surrogate_key,
        bridge=link.target.bridge,
        group_key=link.target.group_key,
        dimension_key=link.target.surrogate_key,
    )


def members_named(table: StarTable, link: Link) -> Sql:
    """The `_member_key` of each member that a visible row points to."""
    rows = visible_rows(table)
    if isinstance(link, GroupLink):
        return select({"_member_key": "_member_key"}, through_bridge(rows, link))
    return select({"_member_key": link.surrogate_key}, rows)


def links_to(star: Star, dimension: DimensionTable) -> Iterator[tuple[StarTable, Link]]:
    for table in star.tables.values():
        for lookup in table.lookups:
            if isinstance(lookup, Link) and lookup.target is dimension:
                yield table, lookup
