"""Stored rows, in the columns that a changed model calls for."""

from lateetl_assets.dimensions.time import instant
from lateetl_assets.evolution.diff import TableChange, can_convert
from lateetl_assets.model.layout import Columns
from lateetl_assets.model.merge import lacked
from lateetl_assets.model.types import TIMESTAMP, TableColumn
from lateetl_assets.warehouse.sql import Sql, Value, cast


def converted(change: TableChange, old: Columns, new: Columns) -> dict[str, Value]:
    """The value of each new stored column, from the old ones."""
    values = carried_over(old, new, change) | {
        column.name: cast(None, column.type) for column in change.added
    }
    # Until it is read again, a partial row says nothing of a new column.
    values |= {lacked(column.name): True for column in change.added if lacked(column.name) in values}
    return values | {
        column.name: _converted(origin, column, change) for column, origin in change.origins.items()
    }


def carried_over(old: Columns, new: Columns, change: TableChange | None = None) -> dict[str, Value]:
    """Each new column takes the values of its namesake, if it can hold them."""
    by_name = {column.name.lower(): column for column in old}
    values: dict[str, Value] = {}
    for column in new:
        old_name = change.old_name(column.name) if change else column.name
        origin = by_name.get(column.name.lower()) or by_name.get(old_name.lower())
        fits = origin and can_convert(origin.type, column.type)
        values[column.name] = cast(origin if fits else None, column.type)
    return values


def _converted(origin: TableColumn, column: TableColumn, change: TableChange) -> Sql:
    if column.type == TIMESTAMP:
        return instant(origin, change.new.feeds[-1].timezone)
    return cast(origin, column.type)
