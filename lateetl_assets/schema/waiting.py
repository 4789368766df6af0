"""The queued-record report: which missing keys hold how many rows and how much of each measure."""

from lateetl_assets.dimensions.aliases import resolved_entries
from lateetl_assets.dimensions.groups import entry_key
from lateetl_assets.dimensions.members import spelled_key
from lateetl_assets.dimensions.merging import has_own
from lateetl_assets.model.dimension_table import DimensionTable, Link, Lookup
from lateetl_assets.model.layout import Columns
from lateetl_assets.model.lookups import GroupLink
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, comparable, select, sql, template, text, union_all

# Stands for the reference of rows that lack nothing themselves, but are held with a row that cannot load.
HELD_WITH_OTHERS = "other"


def can_queue(table: StarTable) -> bool:
    merges_facts = isinstance(table, FactTable) and table.merge is not None
    return merges_facts or any(lookup.may_queue for lookup in table.lookups)


def queued_rows(table: StarTable) -> Sql:
    return where(table.stored, "_state = 'queued'")


def measures(table: StarTable) -> list[str]:
    """The numbers that add up. An allocated amount does not yet: each line still has the whole of it."""
    if isinstance(table, DimensionTable):
        return []
    keys = [*table.grain, *table.unit, *(part for lookup in table.lookups for part in lookup.named)]
    others = {*table.declared.version_at, *(part.name for part in keys)}
    return [
        name
        for name, column in table.declared.columns.items()
        if column.type.is_number and name not in others and not (column.allocate or column.codeset)
    ]


def waiting(table: StarTable) -> Sql:
    """A row that waits for two keys counts under both."""
    held = [_held_by(table, lookup) for lookup in _queueing(table)]
    if isinstance(table, FactTable):
        lacking: list[Value] = [lookup.missing for lookup in _queueing(table)]
        if table.merge and (event_at := table.declared.event_at) in table.merge.names:
            lacking.append(sql("$time IS NULL", time=event_at))
            undated = where(queued_rows(table), "$it", it=lacking[-1])
            held.append(_labelled(table, str(event_at), spelled_key(table.grain), undated))
        others = where(queued_rows(table), "NOT any_of($missing)", missing=lacking)
        held.append(_labelled(table, HELD_WITH_OTHERS, "_reason", others))
    summed = measures(table)
    return template(
        "schema/waiting", held=union_all(held), measure=summed, total=[f"total_{name}" for name in summed]
    )


def _queueing(table: StarTable) -> list[Lookup]:
    return [lookup for lookup in table.lookups if lookup.policy.when_missing == "queue"]


def _held_by(table: StarTable, lookup: Lookup) -> Sql:
    rows, key = queued_rows(table), lookup.key
    if isinstance(table, DimensionTable):
        assert isinstance(lookup, Link)
        return _labelled(table, lookup.name, spelled_key(key), _without_member(rows, key, lookup.target))
    rows = where(rows, "$missing", missing=lookup.missing)
    if isinstance(lookup, GroupLink):
        parts = entry_key(lookup.target)
        entries = _without_member(resolved_entries(lookup), parts, lookup.target)
        rows = template(
            "schema/missing_entries", rows=rows, list=key[0], entries=entries, spelled=spelled_key(parts)
        )
        return _labelled(table, lookup.name, "_entry", rows)
    return _labelled(table, lookup.name, spelled_key(key), rows)


def _without_member(rows: Value, key: Columns, dimension: DimensionTable) -> Sql:
    lacking = """
        SELECT * FROM $rows AS naming
        WHERE all_of(naming.$key IS NOT NULL) AND NOT EXISTS (
            SELECT 1 FROM $dimension AS member
            WHERE NOT member.is_inferred AND all_of(member.$member_key = naming.$key)
        )
    """
    return sql(
        lacking,
        rows=rows,
        key=comparable(key),
        dimension=dimension.table,
        member_key=comparable(dimension.key),
    )


def _labelled(table: StarTable, reference: str, missing_key: Value, rows: Sql) -> Sql:
    columns: dict[str, Value] = {name: name for name in (*measures(table), "_received_at")}
    # A value that later rows of its grain took counts once.
    for name in (each for each in measures(table) if table.merge and each in table.merge.names):
        columns[name] = sql("CASE WHEN $own THEN $name END", own=has_own(name), name=name)
    return select(columns | {"_reference": text(reference), "_missing_key": missing_key}, rows)
