"""The changes to a table that would lose data, or that its stored rows cannot follow."""

from collections.abc import Collection, Iterator

from lateetl_assets.evolution.diff import TableChange, can_convert
from lateetl_assets.model.types import TIMESTAMP, TableColumn
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.sql import sql, try_cast


def breaking_changes(change: TableChange, drop: Collection[str], engine: Engine) -> Iterator[str]:
    """Each with its way forward. `drop` has the tables and columns that the user has agreed to lose."""
    name = change.new.name
    for column in (each.declared_name for each in change.removed):
        if f"{name}.{column}" not in drop:
            yield (
                f"the column {column} has gone from the model, and its values would be lost. "
                f"To rename it, give the new column `from: {column}`. "
                f"To lose them, run `lateetl migrate --drop {name}.{column}`"
            )
    for cause in (*change.breaking_changes(engine), *_of_meaning(change), *_of_types(change, engine)):
        yield (
            f"{cause}. Undo that, or add the new table under another name, "
            f"or run `lateetl migrate --drop {name}` to empty it and load the files that are still there"
        )


def _of_meaning(change: TableChange) -> Iterator[str]:
    for column, origin in change.retyped.items():
        if column in change.identity and not (column.type.is_number and origin.type.is_number):
            yield f"{column.name} identifies rows, and would change from {origin.type} to {column.type}"
    deleted = change.old.declared.deleted
    if deleted and deleted != change.old_name(change.new.declared.deleted or ""):
        yield f"{deleted} would no longer mark deletions, whose other values need not be sound"
    yield from _of_time_zones(change)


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
        conversion = f"{column.declared_name} would change from {origin.type} to {column.type}"
        if not can_convert(origin.type, column.type):
            yield f"{conversion}, which is not a widening"
        elif column.type.is_number and (misfit := _misfit(change, origin, column, engine)) is not None:
            yield f"{conversion}, and the stored value {misfit} does not fit that"


def _misfit(change: TableChange, origin: TableColumn, column: TableColumn, engine: Engine) -> object:
    """A stored value that does not come back from the new type as it was."""
    back = try_cast(try_cast(origin, column.type), origin.type)
    query = "SELECT min($value) FROM $rows AS stored WHERE $back IS DISTINCT FROM $value"
    stored = change.stored_values(origin)
    found = (engine.value(sql(query, value=origin, rows=rows, back=back)) for rows in stored)
    return next((value for value in found if value is not None), None)
