"""SQL templates: DuckDB's dialect with `$name` holes, filled with SQLGlot nodes.

Users' names and values only ever enter as nodes, so they cannot become SQL. A hole takes:

- a `str` or a `TableColumn`: a name, of a column, an alias or a table;
- a number, a boolean, a time, `None`, or `text("...")`: a constant;
- a node: an expression, a table or a query. `row.$hole` qualifies each column in it with `row`;
- a list of these: the item that the hole stands in is repeated for each, whether that is a selected
  column, a sort, group or partition key, an assignment, a join, the condition inside `all_of()` or
  `any_of()`, or the text inside `joined()`. Lists in one item advance together.

>>> render(sql("SELECT max($price) AS $price FROM t WHERE all_of($key > 0)", price=["a", "b"], key=[]))
'SELECT MAX("a") AS "a", MAX("b") AS "b" FROM "t" WHERE TRUE'
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import sqlglot
from sqlglot import exp

from lateetl_assets.model.types import ColumnType, TableColumn

Sql: TypeAlias = exp.Expr
Value: TypeAlias = Sql | TableColumn | str | bool | int | float | Decimal | date | None
Hole: TypeAlias = Value | Sequence[Value]

_PACKAGE = Path(__file__).parent.parent
_CONNECTIVES: dict[str, tuple[type[Sql], bool | str]] = {
    "all_of": (exp.And, True),
    "any_of": (exp.Or, False),
    "joined": (exp.DPipe, ""),
}
_REPEATING = {
    (exp.Select, "expressions"),
    (exp.Select, "joins"),
    (exp.Star, "replace"),
    (exp.Group, "expressions"),
    (exp.Order, "expressions"),
    (exp.Window, "partition_by"),
    (exp.Schema, "expressions"),
    (exp.Tuple, "expressions"),
    (exp.Update, "expressions"),
}


def sql(fragment: str, /, **holes: Hole) -> Sql:
    """Fill a fragment that is written in the source code. Never pass it users' text."""
    return _Filler(holes).fill(_parse(fragment), None)


def template(name: str, /, **holes: Hole) -> Sql:
    """Fill the template `package/step`, which is the file `package/sql/step.sql`."""
    return sql(template_text(name), **holes)


@cache
def template_text(name: str) -> str:
    package, step = name.rsplit("/", 1)
    return (_PACKAGE / package / "sql" / f"{step}.sql").read_text(encoding="utf-8")


def render(statement: Sql, dialect: str = "duckdb") -> str:
    return statement.sql(dialect, identify=True, comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE)


def text(value: str) -> Sql:
    return exp.Literal.string(value)


def constant(value: object) -> Sql:
    """A Python value as a SQL constant. Unlike in a hole, a string here is text."""
    if isinstance(value, datetime):
        return exp.cast(text(value.isoformat(" ")), "TIMESTAMP")
    if isinstance(value, date):
        return exp.cast(text(value.isoformat()), "DATE")
    return exp.convert(value)


def cast(value: Value, column_type: ColumnType) -> Sql:
    return exp.Cast(this=node(value), to=data_type(column_type))


def try_cast(value: Value, column_type: ColumnType) -> Sql:
    return exp.TryCast(**cast(value, column_type).args)


def data_type(column_type: ColumnType) -> exp.DataType:
    return _data_type(column_type.sql).copy()


def node(value: Value) -> Sql:
    """What a hole makes of this value where an expression is due."""
    if isinstance(value, exp.Expr):
        return value.copy()
    if isinstance(value, str | TableColumn):
        return exp.Column(this=_identifier(value))
    return constant(value)


def comparable(columns: Iterable[TableColumn]) -> list[Sql]:
    """The columns as keys are compared: in lower case where the model ignores case."""
    return [exp.Lower(this=node(column)) if column.ignore_case else node(column) for column in columns]


def names_of(query: Sql) -> list[str]:
    assert isinstance(query, exp.Query)
    return query.named_selects


def numbered(stem: str, items: Sized) -> list[str]:
    """Working names, one for each item."""
    return [f"{stem}_{number}" for number in range(len(items))]


def union_all(queries: Iterable[Sql]) -> Sql:
    def unite(*sides: Sql) -> Sql:
        # Trino takes no WITH directly inside a side.
        plain = (
            sql("SELECT * FROM $side AS side", side=each) if each.args.get("with_") else each
            for each in sides
        )
        left, right = (exp.Subquery(this=side) for side in plain)
        return exp.Union(this=left, expression=right, distinct=False)

    return _balanced(unite, list(queries))


def select(columns: Mapping[str, Value], source: Value, *, keep_all: bool = False) -> Sql:
    """Name some expressions over a table or a query."""
    shape = "SELECT *, $value AS $name FROM $source" if keep_all else "SELECT $value AS $name FROM $source"
    return sql(f"{shape} AS source", value=[*columns.values()], name=[*columns], source=source)


@cache
def _data_type(spelling: str) -> exp.DataType:
    return exp.DataType.build(spelling, dialect="duckdb")


@cache
def _parse(source: str) -> Sql:
    # As a quoted name, a hole parses wherever a column, an alias or a table may stand.
    return sqlglot.parse_one(re.sub(r"\$\w+", r'"\g<0>"', source), dialect="duckdb")


def _identifier(value: Value) -> exp.Identifier:
    if not isinstance(value, str | TableColumn):
        raise TypeError(f"a name is due here, not {value!r}")
    return exp.Identifier(this=value if isinstance(value, str) else value.name, quoted=True)


def _hole_name(part: object) -> str | None:
    is_hole = isinstance(part, exp.Identifier) and part.name.startswith("$")
    return part.name[1:] if is_hole else None  # type: ignore[attr-defined]


def _repeats(parent: Sql, key: str) -> bool:
    return (type(parent), key) in _REPEATING or (
        type(parent) is exp.Anonymous and parent.name in _CONNECTIVES
    )


def _own_holes(item: Sql) -> Iterator[str]:
    """The holes of an item, apart from those in the repeating items nested in it."""
    if name := _hole_name(item):
        yield name
    for child in item.iter_expressions():
        if not _repeats(item, child.arg_key or ""):
            yield from _own_holes(child)


def _balanced(combine: Callable[[Sql, Sql], Sql], terms: Sequence[Sql]) -> Sql:
    # A chain of 200 terms would nest too deeply for Python and for the engines' parsers.
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    return combine(_balanced(combine, terms[:half]), _balanced(combine, terms[half:]))


def _connected(name: str, terms: Sequence[Sql]) -> Sql:
    connective, when_empty = _CONNECTIVES[name]

    def connect(left: Sql, right: Sql) -> Sql:
        return exp.Paren(this=connective(this=left, expression=right))

    return _balanced(connect, [exp.Paren(this=term) for term in terms]) if terms else constant(when_empty)


class _Filler:
    """Copies a parsed template with its holes filled. `turn` counts the repeats of the enclosing item."""

    def __init__(self, holes: Mapping[str, Hole]) -> None:
        self.holes: Mapping[str, Any] = holes

    def fill(self, part: Sql, turn: int | None) -> Sql:
        if name := _hole_name(part):
            return _identifier(self._value(name, turn))
        if isinstance(part, exp.Column) and (name := _hole_name(part.this)):
            return self._expression(part, self._value(name, turn), turn)
        if isinstance(part, exp.Table) and (name := _hole_name(part.this)):
            return self._relation(part, self._value(name, turn), turn)
        if type(part) is exp.Anonymous and part.name in _CONNECTIVES:
            return _connected(part.name, self._repeated(part.expressions))
        return type(part)(**{key: self._argument(part, key, turn) for key in part.args})

    def _argument(self, parent: Sql, key: str, turn: int | None) -> object:
        argument = parent.args[key]
        if isinstance(argument, list):
            if _repeats(parent, key):
                return self._repeated(argument)
            return [self.fill(item, turn) if isinstance(item, exp.Expr) else item for item in argument]
        return self.fill(argument, turn) if isinstance(argument, exp.Expr) else argument

    def _repeated(self, items: Sequence[Sql]) -> list[Sql]:
        filled: list[Sql] = []
        for item in items:
            values = [self.holes[name] for name in _own_holes(item)]
            lengths = {len(value) for value in values if isinstance(value, list | tuple)}
            if len(lengths) > 1:
                raise ValueError(f"lists of different lengths in {item.sql()}")
            filled += [self.fill(item, turn) for turn in (range(*lengths) if lengths else [None])]
        return filled

    def _value(self, name: str, turn: int | None) -> Any:
        value = self.holes[name]
        return value[turn] if isinstance(value, list | tuple) and turn is not None else value

    def _expression(self, hole: exp.Column, value: Value, turn: int | None) -> Sql:
        expression = node(value)
        if qualifier := hole.args.get("table"):
            for column in expression.find_all(exp.Column):
                column.set("table", self.fill(qualifier, turn))
        is_operation = isinstance(expression, exp.Binary | exp.Not | exp.Predicate)
        return exp.Paren(this=expression) if is_operation else expression

    def _relation(self, hole: exp.Table, value: Value, turn: int | None) -> Sql:
        relation: Sql
        if isinstance(value, exp.Query):
            # Shared, or each wrapping would copy all that is inside. Rendering makes its own copy.
            relation = exp.Subquery(this=value)
        else:
            relation = value.copy() if isinstance(value, exp.Expr) else exp.Table(this=_identifier(value))
        if alias := hole.args.get("alias"):
            relation.set("alias", self.fill(alias, turn))
        return relation
