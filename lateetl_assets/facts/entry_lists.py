"""A row's group entries become one signature on the row, and a list that is stored once.

This works on staged rows, so its SQL runs on the local DuckDB.
"""

from lateetl_assets.dimensions.groups import entry_key
from lateetl_assets.model.lookups import EntryFields, GroupLink
from lateetl_assets.model.tables import FactTable
from lateetl_assets.warehouse.sql import Sql, Value, select, sql, union_all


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
    entries = union_all(_entry(link, entry) for entry in link.entries)
    named = (
        "WITH lists AS (SELECT * FROM $lists) SELECT * FROM $entries AS entry WHERE all_of($key IS NOT NULL)"
    )
    return sql(named, lists=lists, entries=entries, key=entry_key(link.target))


def _signature(link: GroupLink) -> Sql:
    return sql("md5(joined(coalesce(CAST(to_json($field) AS VARCHAR), 'null') || ','))", field=link.fields)


def _entry(link: GroupLink, entry: EntryFields) -> Sql:
    key: list[Value] = [*entry.key]
    rank: Value = entry.rank
    if entry.is_list:
        key = [sql("unnest($items)", items=entry.key[0])]
        rank = sql("coalesce($rank, generate_subscripts($items, 1))", rank=entry.rank, items=entry.key[0])
    named = {part.name: value for part, value in zip(entry_key(link.target), key, strict=True)}
    return select(
        {"signature": "signature", **named, "role": entry.role, "rank": rank, "weight": entry.weight}, "lists"
    )
