"""The tables and views that a published schema should have.

No row is sent twice: a role is a view of its dimension, and a fact's history is one of two tables.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.audit.indicators import KEYS_PER_EXECUTION
from lateetl_assets.changes.replaced import Past
from lateetl_assets.dimensions.calendar import CALENDAR
from lateetl_assets.model.calendar import OWN_DAYS
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.model.types import INTEGER, TEXT, ColumnType
from lateetl_assets.publishing.digests import Parts
from lateetl_assets.schema.applied import applied_star
from lateetl_assets.schema.meanings import column_meanings
from lateetl_assets.schema.tables import table_definitions
from lateetl_assets.schema.views import role_views, views
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, cast, names_of, select, text, union_all

_KEYS_PER_PART = 1000
_EXECUTIONS_PER_PART = 100

Types = Mapping[str, ColumnType]
Key = tuple[str, ...]


@dataclass(frozen=True)
class Table:
    name: str
    columns: Types
    # Where the warehouse has its rows.
    rows: Value
    primary_key: Key = ()
    indexes: tuple[Key, ...] = ()
    # A fact or a dimension follows its changes. Any other table is compared with its copy, part by part.
    past: Past | None = None
    parts: Parts = field(default_factory=Parts)


@dataclass(frozen=True)
class View:
    name: str
    columns: Types
    # Over the published tables.
    query: Sql


def outline(warehouse: Warehouse) -> dict[str, Table | View]:
    star = applied_star(warehouse)
    assert star
    types = _public_types(star, warehouse)
    own = {each.name: each for each in _of_model(star, types)}
    return {name: _other(name, types[name]) for name in types if name not in own} | own


def comments(star: Star) -> dict[str, dict[str, str]]:
    """By table and column. A table's own is under the empty name."""
    own = {
        table.table: {"": table.declared.description.text, **column_meanings(star, table)}
        for table in star.tables.values()
    }
    roles = {f"dim_{role}": own[dimension.table] for role, dimension in star.roles.items()}
    if OWN_DAYS in star.dimensions:
        own[CALENDAR] = own[star.dimensions[OWN_DAYS].table]
    return own | roles | {f"{fact.table}_history": own[fact.table] for fact in star.facts.values()}


def published_rows(past: Past, key: Key, stored: Value) -> Sql:
    """Of a table's present or replaced rows."""
    return select({name: name for name in key} | past.public_columns, past.public(stored))


def _of_model(star: Star, types: Mapping[str, Types]) -> Iterator[Table | View]:
    for dimension in star.dimensions.values():
        yield _dimension(dimension, types[dimension.table])
    for fact in star.facts.values():
        yield _fact(fact, types[fact.table])
        yield from _history(fact, types[f"{fact.table}_history"])
    for name, query in role_views(star).items():
        yield View(name, types[name], query)


def _dimension(dimension: DimensionTable, columns: Types) -> Table:
    natural_key = tuple(part.name for part in dimension.key)
    references = [link.surrogate_key for link in dimension.links]
    return _followed(dimension, columns, (dimension.surrogate_key,), natural_key, *zip(references))


def _fact(fact: FactTable, columns: Types) -> Table:
    """Where the public columns do not tell rows apart, their places in their deliveries are published too."""
    grain = {column.name for column in fact.grain}
    # Each set that is replaced as a whole may have the same grain in it.
    is_unique = bool(grain) and grain.issuperset(column.name for column in fact.unit)
    key = fact.grain if is_unique and grain.issubset(fact.declared.columns) else fact.identity
    keys = [*(each.name for each in fact.member_keys), *fact.dates]
    columns = {**columns, **{each.name: each.type for each in key}}
    return _followed(fact, columns, tuple(each.name for each in key), *zip(keys))


def _followed(table: StarTable, columns: Types, primary_key: Key, *indexes: Key) -> Table:
    past = Past.of(table)
    rows = published_rows(past, primary_key, past.present)
    return Table(table.table, columns, rows, primary_key, indexes, past)


def _history(fact: FactTable, columns: Types) -> Iterator[Table | View]:
    history, superseded = f"{fact.table}_history", f"lateetl_superseded_{fact.name}"
    rows = where(history, "data_state = 'superseded'")
    parts = Parts("audit_key", KEYS_PER_EXECUTION)
    yield Table(superseded, columns, rows, indexes=(("audit_key",),), parts=parts)
    same: dict[str, Value] = {name: name for name in columns}
    active = select(same | {"data_state": cast(text("active"), TEXT)}, fact.table)
    yield View(history, columns, union_all([active, select(same, superseded)]))


def _other(name: str, columns: Types) -> Table:
    first = next(iter(columns))
    parts = Parts(first, _EXECUTIONS_PER_PART * KEYS_PER_EXECUTION if name == AUDIT else _KEYS_PER_PART)
    if name.startswith("dim_"):
        return Table(name, columns, name, (first,), parts=parts)
    if name.startswith("bridge_"):
        keys = tuple(each for each in columns if each.endswith("_key"))
        # A member has an ancestor once, but may be in a group under several roles, or under none.
        primary_key = () if "role" in columns else keys
        return Table(name, columns, name, primary_key, tuple(zip(keys[bool(primary_key) :])), parts=parts)
    if "datafeed_key" in columns:
        return Table(name, columns, name, indexes=(("datafeed_key",),), parts=Parts("datafeed_key"))
    return Table(name, columns, name)


def _public_types(star: Star, warehouse: Warehouse) -> dict[str, Types]:
    """Names are as the model spells them, which an engine may not keep."""
    names = {each.name: [column.name for column in each.columns] for each in table_definitions(star)}
    names |= {name: names_of(query) for name, query in views(star).items()}
    stored = {
        (table.lower(), column.lower()): sql_type
        for table, columns in warehouse.engine.columns().items()
        for column, sql_type in columns.items()
    }
    return {
        table: {column: _column_type(stored[table.lower(), column.lower()]) for column in columns}
        for table, columns in names.items()
        # The changes would be every row again, and more.
        if not table.startswith(("lateetl_", "changes_"))
    }


def _column_type(sql_type: str) -> ColumnType:
    """
    >>> [str(_column_type(each)) for each in ("timestamp(6)", "DECIMAL(38, 2)", "HUGEINT", "ENUM('a')")]
    ['timestamp', 'decimal(38,2)', 'decimal(38,0)', 'text']
    """
    kind = re.split(r"\W", sql_type.lower())[0]
    if kind in ("double", "boolean", "date", "timestamp", "decimal"):
        return ColumnType.parse(sql_type if kind == "decimal" else kind)
    if kind == "hugeint":
        return ColumnType("decimal", 38, 0)
    return INTEGER if "int" in kind else TEXT
