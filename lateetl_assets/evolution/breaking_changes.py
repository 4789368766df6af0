"""The changes to a table that would lose data, or that its stored rows cannot follow."""

from collections.abc import Collection, Iterator

from lateetl_assets.evolution.diff import TableChange, can_convert, declared_name, identity
from lateetl_assets.facts.stored import recall
from lateetl_assets.model.tables import DimensionTable, FactTable, StarTable
from lateetl_assets.model.types import TEXT, TIMESTAMP, TableColumn
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.sql import Value, comparable, data_type, sql, template


def objections(change: TableChange, drop: Collection[str], engine: Engine) -> Iterator[str]:
    """Each with its way forward. `drop` has the tables and columns that the user has agreed to lose."""
    name = change.new.name
    for column in map(declared_name, change.removed):
        if f"{name}.{column}" not in drop:
            yield (
                f"the column {column} has gone from the model, and its values would be lost. "
                f"To rename it, give the new column `from: {column}`. "
                f"To lose them, run `lateetl migrate --drop {name}.{column}`"
            )
    for cause in (*_of_identity(change), *_of_meaning(change, engine), *_of_types(change, engine)):
        yield (
            f"{cause}. Undo that, or add the new table under another name, "
            f"or run `lateetl migrate --drop {name}` to empty it and load the files that are still there"
        )


def _of_identity(change: TableChange) -> Iterator[str]:
    old, new = ([column.name for column in identity(table)] for table in (change.old, change.new))
    renamed = [change.old_name(name) for name in new]
    if isinstance(change.new, DimensionTable):
        if renamed != old:
            yield f"the key would change from {_listed(old)} to {_listed(new)}"
    elif set(renamed) != set(old):
        yield f"the grain would change from {_listed(old)} to {_listed(new)}"
    for column, origin in change.retyped.items():
        if column in identity(change.new) and not (column.type.is_number and origin.type.is_number):
            yield f"{column.name} identifies rows, and would change from {origin.type} to {column.type}"


def _of_meaning(change: TableChange, engine: Engine) -> Iterator[str]:
    old, new = change.old, change.new
    if old.declared.deleted and old.declared.deleted != change.old_name(new.declared.deleted or ""):
        yield f"{old.declared.deleted} would no longer mark deletions, whose other values need not be sound"
    yield from _of_time_zones(change)
    if isinstance(old, DimensionTable) and isinstance(new, DimensionTable):
        if old.declared.snapshot != new.declared.snapshot:
            yield "snapshot would change, and snapshots are stored as their differences"
        if old.declared.ignore_case > new.declared.ignore_case:
            yield "ignore_case would end, and members that it merged cannot be told apart"
        if old.declared.ignore_case < new.declared.ignore_case and (twin := _case_twin(old, engine)):
            yield f"ignore_case would merge members whose keys differ only in case, such as {twin!r}"
    if isinstance(old, FactTable) and isinstance(new, FactTable):
        yield from _of_facts(old, new, change.dropped)


def _of_facts(old: FactTable, new: FactTable, dropped: Collection[str]) -> Iterator[str]:
    if len(old.feeds) > 1 and len(new.feeds) == 1:
        yield "the grain would no longer tell its sources apart"
    if bool(old.values) != bool(new.values):
        yield "values would change what one row is"
    if (old.declared.replace_by == "snapshot") != (new.declared.replace_by == "snapshot"):
        yield "replace_by: snapshot would change what a row's version is"
    for link in old.groups:
        if link.target.name in dropped and link.name in {each.name for each in new.groups}:
            yield f"the members of its group {link.name} are kept with {link.target.name}, which is dropped"


def _of_time_zones(change: TableChange) -> Iterator[str]:
    zones = {feed.source_name: feed.timezone for feed in change.old.feeds}
    if any(origin.type == TIMESTAMP for origin in change.origins.values()):
        for feed in change.new.feeds:
            if (zone := zones.get(feed.source_name, feed.timezone)) != feed.timezone:
                yield (
                    f"its stored times were read in {zone}, and new ones would be read in {feed.timezone} "
                    f"(`timezone: {zone}` under sources.{feed.source_name} keeps them alike)"
                )


def _of_types(change: TableChange, engine: Engine) -> Iterator[str]:
    for column, origin in change.retyped.items():
        conversion = f"{declared_name(column)} would change from {origin.type} to {column.type}"
        if not can_convert(origin.type, column.type):
            yield f"{conversion}, which is not a widening"
        elif column.type.is_number and (misfit := _misfit(change.old, origin, column, engine)) is not None:
            yield f"{conversion}, and the stored value {misfit} does not fit that"


def _misfit(table: StarTable, origin: TableColumn, column: TableColumn, engine: Engine) -> object:
    """An inferred member's key is stored nowhere but in the dimension and its facts."""
    stored: list[Value] = [recall(table, table.rows)] if isinstance(table, FactTable) else [table.records]
    if isinstance(table, DimensionTable) and origin in table.key:
        stored.append(table.table)
    there = sql("TRY_CAST($value AS BIGINT)", value=origin)
    there.set("to", data_type(column.type))
    back = sql("TRY_CAST($value AS BIGINT)", value=there)
    back.set("to", data_type(origin.type))
    query = "SELECT min($value) FROM $rows AS stored WHERE $back IS DISTINCT FROM $value"
    found = (engine.value(sql(query, value=origin, rows=rows, back=back)) for rows in stored)
    return next((value for value in found if value is not None), None)


def _case_twin(dimension: DimensionTable, engine: Engine) -> str | None:
    folded = [TableColumn(part.name, part.type, part.type == TEXT) for part in dimension.key]
    holes = {"records": dimension.records, "dimension": dimension.table}
    found = engine.rows(template("evolution/case_twins", key=folded, folded=comparable(folded), **holes))
    return ", ".join(map(str, found[0])) if found else None


def _listed(names: list[str]) -> str:
    return "none (a log)" if "_line" in names else f"[{', '.join(names)}]"
