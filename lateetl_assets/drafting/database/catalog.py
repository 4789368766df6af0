"""A database's tables, as it declares them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from lateetl_assets.drafting import names
from lateetl_assets.drafting.columns import unreserved
from lateetl_assets.intake.databases.database import Database
from lateetl_assets.model.types import (
    BOOLEAN,
    DATE,
    DOUBLE,
    INTEGER,
    MAX_PRECISION,
    TEXT,
    TIMESTAMP,
    ColumnType,
)
from lateetl_assets.warehouse.sql import template_text

# For a number that is declared with no scale, or with more digits than a model's can have.
ANY_NUMBER = ColumnType("decimal", MAX_PRECISION, 9)

_TYPES = {
    r"(tiny|small|medium|big)?int(eger|\d|\(\d+\))?( unsigned)?": INTEGER,
    r"real|float\d?|double( precision)?": DOUBLE,
    r"bool(ean)?": BOOLEAN,
    r"date": DATE,
    r"(timestamp|datetime)[^\[]*": TIMESTAMP,
    r"(numeric|decimal|money)[^\[]*": ANY_NUMBER,
}


@dataclass(eq=False)
class Column:
    header: str
    name: str
    type: ColumnType
    is_required: bool


@dataclass(eq=False)
class ForeignKey:
    # In the order of the target's primary key.
    columns: list[Column]
    target: "Table"


@dataclass(eq=False)
class Table:
    # As a query names it.
    spelling: str
    name: str
    columns: dict[str, Column] = field(default_factory=dict)
    key: list[Column] = field(default_factory=list)
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    # The reason for each header.
    left_out: dict[str, str] = field(default_factory=dict)

    def add(self, header: str, declared: str, *, is_required: bool, is_key: bool = False) -> Column | None:
        """None for a column that is left out."""
        if not is_key and names.is_secret(names.snake_case(header)):
            self.left_out[header] = "it looks like a secret"
        elif not is_key and declared in ("bytea", "blob", "tsvector"):
            self.left_out[header] = f"it is of the type {declared}"
        else:
            own = names.unused(
                unreserved(names.snake_case(header)), {each.name for each in self.columns.values()}
            )
            self.columns[header] = Column(header, own, column_type(declared), is_required or is_key)
        return self.columns.get(header)


def read_catalog(database: Database) -> list[Table]:
    tables = _tables(database)
    pairs: dict[tuple[str, int, str], dict[str, str]] = defaultdict(dict)
    for table, number, target, own, theirs in _ask(database, "foreign_keys"):
        pairs[table, number, target][theirs] = own
    for (table, _, target), given in pairs.items():
        if table in tables and target in tables:
            _add_foreign_key(tables[table], tables[target], given)
    return [each for each in tables.values() if each.columns]


def column_type(declared: str) -> ColumnType:
    """
    >>> [str(column_type(each)) for each in ("numeric(5,2)", "numeric", "bigint", "interval", "date[]")]
    ['decimal(5,2)', 'decimal(38,9)', 'integer', 'text', 'text']
    """
    if exact := re.fullmatch(r"(?:numeric|decimal) ?\((\d+)(?:, ?(\d+))?\)", declared):
        precision, scale = int(exact[1]), int(exact[2] or 0)
        if scale <= precision <= MAX_PRECISION:
            return ColumnType("decimal", precision, scale)
    return next((kind for pattern, kind in _TYPES.items() if re.fullmatch(pattern, declared)), TEXT)


def _ask(database: Database, question: str) -> list[tuple[Any, ...]]:
    return database.rows(template_text(f"drafting/{database.NAME}_{question}"))


def _tables(database: Database) -> dict[str, Table]:
    tables: dict[str, Table] = {}
    keys: dict[Table, dict[int, Column]] = defaultdict(dict)
    for spelling, name, header, declared, is_required, place in _ask(database, "columns"):
        table = tables.setdefault(spelling, Table(spelling, names.table_name(name)))
        column = table.add(header, declared, is_required=bool(is_required), is_key=bool(place))
        if column and place:
            keys[table][place] = column
    for table, by_place in keys.items():
        table.key = [by_place[place] for place in sorted(by_place)]
    return tables


def _add_foreign_key(table: Table, target: Table, given: dict[str, str]) -> None:
    """A reference can only name a member by its key, in the key's own types."""
    if given.keys() != {each.header for each in target.key} or not table.columns.keys() >= {*given.values()}:
        return
    columns = [table.columns[given[each.header]] for each in target.key]
    is_known = any((each.columns, each.target) == (columns, target) for each in table.foreign_keys)
    if not is_known and [each.type for each in columns] == [each.type for each in target.key]:
        table.foreign_keys.append(ForeignKey(columns, target))
