"""From what a user typed to the typed values of a key."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from math import isfinite
from typing import Any

from lateetl_assets.errors import UsageError
from lateetl_assets.inspection.explain.reading import Key
from lateetl_assets.model.base import choices
from lateetl_assets.model.clock import in_utc
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.layout import Columns
from lateetl_assets.model.tables import StarTable
from lateetl_assets.model.types import TableColumn
from lateetl_assets.warehouse.text import normal_text

_EXAMPLES = {
    "text": "C1, in UTF-8",
    "date": "2024-03-01",
    "timestamp": "2024-03-01T18:00",
    "boolean": "true",
    "integer": "1001",
}
_PARSERS: dict[str, Callable[[str], Any]] = {
    "text": lambda written: written.encode().decode(),
    "integer": int,
    "decimal": Decimal,
    "double": float,
    "boolean": {"true": True, "false": False}.__getitem__,
    "date": date.fromisoformat,
    "timestamp": datetime.fromisoformat,
}


def key_columns(table: StarTable) -> Columns:
    return table.key if isinstance(table, DimensionTable) else table.declared_grain


def searchable(table: StarTable) -> dict[str, TableColumn]:
    """A member is found by its key, and a fact by any column that its source gave."""
    if isinstance(table, DimensionTable):
        return {column.name: column for column in table.key}
    given = {column.name: column for column in table.given if not column.name.startswith("_")}
    return given | dict(zip(table.declared.grain, table.declared_grain, strict=True))


def typed_key(table: StarTable, given: Sequence[object] | Mapping[str, object]) -> Key:
    """Values follow the order of the key, unless they are named. Part of a key finds all that share it."""
    columns = searchable(table)
    if isinstance(given, Mapping):
        for name in given:
            if name not in columns:
                raise UsageError(f"{table.name} cannot be searched by {name!r}. {choices(name, columns)}")
        pairs = [(columns[name], value) for name, value in given.items()]
    else:
        pairs = _pairs(table, given)
    return {column: _typed(column, value, table.feeds[0].timezone) for column, value in pairs}


def _pairs(table: StarTable, given: Sequence[object]) -> list[tuple[TableColumn, object]]:
    by_name = {name.lower(): column for name, column in searchable(table).items()}
    named: dict[TableColumn, object] = {}
    bare = []
    for each in given:
        name, is_named, value = str(each).partition("=")
        if is_named and name.lower() in by_name:
            named[by_name[name.lower()]] = value
        else:
            bare.append(each)
    free = [column for column in key_columns(table) if column not in named]
    if len(bare) > len(free):
        raise UsageError(f"{bare[len(free)]!r} is one value too many. {how_to_ask(table)}")
    return [*zip(free, bare, strict=False), *named.items()]


def how_to_ask(table: StarTable) -> str:
    key = " ".join(column.name.upper() for column in key_columns(table))
    ways = [key] * bool(key) + [f"COLUMN=VALUE with {', '.join(searchable(table))}", "--file and --line"]
    return f"Ask about {table.name} by {'; or by '.join(ways)}"


def _typed(column: TableColumn, given: object, timezone: str) -> Any:
    kind, written = column.type.kind, normal_text(str(given))
    try:
        value = _PARSERS[kind](written.lower() if kind == "boolean" else written)
        if kind in ("decimal", "double") and not isfinite(value):
            raise ValueError(written)
        if isinstance(value, datetime):
            # As in a delivery, a time with no offset is in the source's zone.
            return in_utc(value, timezone)
    except (ValueError, KeyError, ArithmeticError):
        example = _EXAMPLES.get(kind, "12.5")
        raise UsageError(
            f"{column.name} is of type {kind}, and {written!r} is not. Write it like {example}"
        ) from None
    return value
