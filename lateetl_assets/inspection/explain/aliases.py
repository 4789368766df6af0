"""Which member a key stands for, and which delivery says so."""

from collections.abc import Iterator, Sequence

from lateetl_assets.inspection.explain.reading import LONGEST_STORY, Found, Key, Reader, having
from lateetl_assets.inspection.explain.words import shown
from lateetl_assets.model.dimension_table import AliasTable, DimensionTable
from lateetl_assets.model.layout import Columns
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql
from lateetl_assets.words import some_of


def aliases_of(reader: Reader, dimension: DimensionTable, key: Key) -> Iterator[str]:
    if (aliases := dimension.aliases) is None:
        return
    yield from chain_from(reader, aliases, [*key.values()])
    theirs = _standing(aliases, aliases.final, [*key.values()])
    if found := reader.fetch(theirs, aliases.key, last_by=aliases.key):
        named = some_of([_spelled(each, aliases.key) for each in found], reader.count(theirs))
        yield f"Facts that name {named} come to it."


def chain_from(reader: Reader, aliases: AliasTable, key: Sequence[object]) -> Iterator[str]:
    for _ in range(LONGEST_STORY):
        if not (found := reader.fetch(_standing(aliases, aliases.key, key), aliases.columns)):
            return
        [alias] = found
        source = reader.delivery(alias["source_datafeed_key"])
        yield f"{_spelled(alias, aliases.key)} is an alias of {_spelled(alias, aliases.to)}, by {source}."
        key = [alias[part.name] for part in aliases.to]


def _standing(aliases: AliasTable, columns: Columns, key: Sequence[object]) -> Sql:
    standing = where(aliases.table, "is_current AND all_of($final IS NOT NULL)", final=aliases.final)
    return having(standing, dict(zip(columns, key, strict=True)))


def _spelled(row: Found, key: Columns) -> str:
    return ", ".join(shown(row[part.name]) for part in key)
