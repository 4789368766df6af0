"""Rows that were loaded without their member: on the Unknown one, or on an inferred one."""

from lateetl_assets.dimensions.members import UNKNOWN, spelled_key
from lateetl_assets.inspection.selections import visible_rows
from lateetl_assets.model.dimension_table import Link, Lookup
from lateetl_assets.model.lookups import GroupLink
from lateetl_assets.model.tables import StarTable
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, node, select, sql, text

EMPTY_KEY = "(empty)"


def can_be_unknown(lookup: Lookup) -> bool:
    if not isinstance(lookup, Link):
        return lookup.policy.may("unknown")
    return lookup.policy.may("unknown") or lookup.when_empty == "unknown" or bool(lookup.depends_on)


def is_unknown(lookup: Lookup) -> Sql:
    if not isinstance(lookup, Link):
        return node(lookup.missing)
    if not isinstance(lookup, GroupLink):
        return sql("$key = $unknown", key=lookup.surrogate_key, unknown=UNKNOWN)
    return sql(
        "$key = $unknown OR $key IN (SELECT $group_key FROM $bridge WHERE $member = $unknown)",
        key=lookup.surrogate_key,
        unknown=UNKNOWN,
        group_key=lookup.target.group_key,
        bridge=lookup.target.bridge,
        member=lookup.target.surrogate_key,
    )


def is_inferred(link: Link) -> Sql:
    return sql(
        "$key IN (SELECT _key FROM $members AS m)", key=link.surrogate_key, members=_placeholders(link)
    )


def on_unknown(table: StarTable, lookup: Lookup) -> Sql:
    """The rows, each with the key that it gave in `_missing_key`."""
    key = text("(one of a group)") if isinstance(lookup, GroupLink) else spelled_key(lookup.key)
    rows = where(visible_rows(table), "$is_unknown", is_unknown=is_unknown(lookup))
    return select(
        {"_missing_key": sql("coalesce($key, $empty)", key=key, empty=text(EMPTY_KEY))}, rows, keep_all=True
    )


def on_inferred(table: StarTable, link: Link) -> Sql:
    """The rows, once for each inferred member, whose natural key is in `_missing_key`."""
    query = """
        SELECT naming.*, member._missing_key
        FROM $rows AS naming JOIN $members AS member ON member._key = naming.$key
    """
    return sql(query, rows=visible_rows(table), members=_placeholders(link), key=link.surrogate_key)


def _placeholders(link: Link) -> Sql:
    """The inferred members, each spelled out beside the `_key` of a row that points to it or its group."""
    target = link.target
    members = sql(
        "SELECT $key AS _key, $spelled AS _missing_key FROM $dimension WHERE is_inferred",
        key=target.surrogate_key,
        spelled=spelled_key(target.key),
        dimension=target.table,
    )
    if not isinstance(link, GroupLink):
        return members
    in_groups = """
        SELECT DISTINCT bridge.$group_key AS _key, member._missing_key
        FROM $bridge AS bridge JOIN $members AS member ON member._key = bridge.$key
    """
    return sql(
        in_groups, group_key=target.group_key, bridge=target.bridge, members=members, key=target.surrogate_key
    )
