"""Ways to combine relations that many steps share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby

from sqlglot import exp

from lateetl_assets.model.types import TableColumn
from lateetl_assets.warehouse.sql import Sql, Value, comparable, constant, sql

Key = Sequence[TableColumn]
Transform = Callable[[Value], Sql]


def among(rows: Value, key: Key, others: Value, other_key: Key = ()) -> Sql:
    """The rows whose key occurs in `others`, under the same names unless `other_key` gives different ones."""
    return _filtered("$found", rows, key, others, other_key)


def few_among(rows: Value, key: Key, others: Value) -> Sql:
    """`among`, for a large table. An engine can test one column while it scans, but not several."""
    return among(among(rows, key[:1], others) if len(key) > 1 else rows, key, others)


def not_among(rows: Value, key: Key, others: Value, other_key: Key = ()) -> Sql:
    return _filtered("NOT $found", rows, key, others, other_key)


def _filtered(condition: str, rows: Value, key: Key, others: Value, other_key: Key) -> Sql:
    found = sql(
        "EXISTS (SELECT 1 FROM $others AS other WHERE all_of(other.$other_key = candidate.$key))",
        others=others,
        other_key=comparable(other_key or key),
        key=comparable(key),
    )
    return sql(
        "SELECT * FROM $rows AS candidate WHERE $condition", rows=rows, condition=sql(condition, found=found)
    )


def where(rows: Value, condition: str, /, **holes: Value | Sequence[Value]) -> Sql:
    return sql("SELECT * FROM $rows AS found WHERE $condition", rows=rows, condition=sql(condition, **holes))


def count_of(rows: Value) -> Sql:
    return sql("SELECT count(*) FROM $rows AS counted", rows=rows)


def is_in(column: Value, values: Iterable[object]) -> Sql:
    listed = [constant(value) for value in values]
    return exp.In(this=sql("($column)", column=column), expressions=listed) if listed else exp.false()


def is_among(column: Value, keys: Iterable[int]) -> Sql:
    """`is_in`, for keys that mostly follow one another. An engine skips unread what is outside a range."""
    ranges = [[*run] for _, run in groupby(enumerate(sorted(set(keys))), lambda pair: pair[1] - pair[0])]
    if not ranges:
        return exp.false()
    low, high = [run[0][1] for run in ranges], [run[-1][1] for run in ranges]
    condition = "$column >= $lowest AND any_of($column BETWEEN $low AND $high)"
    return sql(condition, column=column, lowest=low[0], low=low, high=high)


def chain(rows: Sql, steps: Iterable[Transform]) -> Sql:
    """Pass rows through each step in turn, as one flat query however many steps there are."""
    queries = {"step_0": rows}
    for number, step in enumerate(steps):
        queries[f"step_{number + 1}"] = step(f"step_{number}")
    return with_ctes(queries, sql("SELECT * FROM $last", last=[*queries][-1]))


def with_ctes(named: Mapping[str, Sql], query: Sql) -> Sql:
    ctes = [
        exp.CTE(this=each, alias=exp.TableAlias(this=exp.to_identifier(name))) for name, each in named.items()
    ]
    query.set("with_", exp.With(expressions=ctes))
    return query
