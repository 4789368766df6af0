"""Codes and mappings that the model no longer lists stop counting. Their records are kept."""

from lateetl_assets.audit.ledger import DATAFEED
from lateetl_assets.dimensions.records import record_columns
from lateetl_assets.evolution.diff import TableChange
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.layout import POSITION
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import StarTable
from lateetl_assets.model.vocabularies import ANY_SOURCE, values_by_source
from lateetl_assets.warehouse.engine import Engine, values
from lateetl_assets.warehouse.relations import among, is_in, not_among, where
from lateetl_assets.warehouse.sql import Value, select, sql, text, union_all


def removed_codes(change: TableChange, star: Star) -> list[str]:
    """The entries that this change takes out, in words."""
    if not _has_other_entries(change, star):
        return []
    listed, sources = _entries(change.new), _sources_that_look_up(change.new, star)
    return [
        name if source == ANY_SOURCE else f"{name} of {source}"
        for source, name in _entries(change.old)
        if (source, name) not in listed and (sources is None or source in sources)
    ]


def mark_removed_codes(change: TableChange, star: Star, engine: Engine) -> bool:
    """Such a record is marked as replaced by its own delivery. Says whether any mark was set or cleared."""
    table = change.new
    if not (isinstance(table, DimensionTable) and _has_other_entries(change, star)):
        return False
    from_model = where(DATAFEED, "source = $source", source=text(table.feeds[0].source_name))
    records = among(table.records, POSITION[:1], from_model)
    entries, sources = _entries(table), _sources_that_look_up(table, star)
    listed = values(table.key, entries) if entries else where(table.records, "false")
    is_looked_up = sources is None or is_in("source", sources)
    going = where(not_among(records, table.key, listed), "_replaced_by IS NULL AND $it", it=is_looked_up)
    returning = where(among(records, table.key, listed), "_replaced_by IS NOT NULL")
    columns: dict[str, Value] = {column.name: column for column in record_columns(table)}
    columns["_replaced_by"] = sql("CASE WHEN _replaced_by IS NULL THEN datafeed_key END")
    if marked := engine.work_table("removed_codes", select(columns, union_all([going, returning]))):
        engine.replace(table.records, record_columns(table), POSITION, marked.name)
    return bool(marked)


def _has_other_entries(change: TableChange, star: Star) -> bool:
    is_vocabulary = change.new.name not in star.model.dimensions and change.new.name in star.dimensions
    return is_vocabulary and set(_entries(change.old)) != set(_entries(change.new))


def _entries(vocabulary: StarTable) -> list[tuple[str, str]]:
    """The source and the code or name of each, trimmed as a load trims them."""
    return [(str(row[0]).strip(), str(row[1]).strip()) for row in vocabulary.feeds[0].inline or ()]


def _sources_that_look_up(vocabulary: StarTable, star: Star) -> list[str] | None:
    """None for all. A source that is gone, or a column that is no longer read, keeps its old mappings."""
    if vocabulary.name != "metadata":
        return None
    declared = (pair for fact in star.model.facts.values() for pair in values_by_source(fact).items())
    return [source for source, each in declared if each.name or each.source]
