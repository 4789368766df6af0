"""A row's group entries become one signature on the row, and a list that is stored once.

This works on staged rows, so its SQL runs on the local DuckDB.
"""

from sqlglot import exp

from lateetl_assets.dimensions.groups import entry_key
from lateetl_assets.model.lookups import EntryFields, GroupLink
from lateetl_assets.model.tables import FactTable
from lateetl_assets.warehouse.sql import Sql, Value, node, select, sql, text, union_all


def with_signatures(fact: FactTable, staged: Sql) -> Sql:
    signatures: dict[str, Value] = {link.key[0].name: _signature(link) for link in fact.groups}
    return select(signatures, staged, keep_all=True) if signatures else staged


def entries_of(link: GroupLink, signed: Value) -> Sql:
    """The entries of each distinct list among the rows. Empty entries are skipped."""
    lists = sql(
        "SELECT DISTINCT $signature AS signature, $field FROM $signed AS signed",
        signature=link.key[0],
        field=link.fields,
        signed=signed,
    )
    parts = [_listed_entries(link, entry) for entry in link.entries if entry.is_list]
    if singles := [entry for entry in link.entries if not entry.is_list]:
        parts.append(_single_entries(link, singles))
    named = (
        "WITH lists AS (SELECT * FROM $lists) SELECT * FROM $entries AS entry WHERE all_of($key IS NOT NULL)"
    )
    return sql(named, lists=lists, entries=union_all(parts), key=entry_key(link.target))


def _signature(link: GroupLink) -> Sql:
    spelled = [sql("coalesce(CAST(to_json($field) AS VARCHAR), 'null')", field=each) for each in link.fields]
    # One call makes the text once, where || would make it anew for each part.
    parts = [part for each in spelled for part in (each, text(","))]
    return sql("md5($text)", text=exp.Anonymous(this="concat", expressions=parts))


def _single_entries(link: GroupLink, entries: list[EntryFields]) -> Sql:
    """A list's entries come side by side, which makes them quicker to join and smaller to store."""
    by_column = zip(*((*each.key, each.role, each.rank, each.weight) for each in entries), strict=True)
    return _named(
        link, [sql("unnest($it)", it=exp.Array(expressions=[*map(node, each)])) for each in by_column]
    )


def _listed_entries(link: GroupLink, entry: EntryFields) -> Sql:
    [items] = entry.key
    rank = sql("coalesce($rank, generate_subscripts($items, 1))", rank=entry.rank, items=items)
    return _named(link, [sql("unnest($items)", items=items), entry.role, rank, entry.weight])


def _named(link: GroupLink, values: list[Value]) -> Sql:
    names = [*(part.name for part in entry_key(link.target)), "role", "rank", "weight"]
    return select({"signature": "signature", **dict(zip(names, values, strict=True))}, "lists")
