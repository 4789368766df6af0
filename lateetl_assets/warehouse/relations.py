"""Ways to combine relations that many steps share."""

from collections.abc import Callable, Iterable, Sequence

from sqlglot import exp

from lateetl_assets.model.types import TableColumn
from lateetl_assets.warehouse.sql import Sql, Value, comparable, constant, sql

Step = Callable[[Value], Sql]


def among(
    rows: Value, key: Sequence[TableColumn], wanted: Value, wanted_key: Sequence[TableColumn] = ()
) -> Sql:
    """The rows whose key occurs in `wanted`, under the same names unless `wanted_key` gives others."""
    return sql(
        """
        SELECT * FROM $rows AS candidate
        WHERE EXISTS (SELECT 1 FROM $wanted AS wanted WHERE all_of(wanted.$wanted_key = candidate.$key))
        """,
        rows=rows,
        key=comparable(key),
        wanted=wanted,
        wanted_key=comparable(wanted_key or key),
    )


def where(rows: Value, condition: str, /, **holes: Value | Sequence[Value]) -> Sql:
    return sql("SELECT * FROM $rows AS found WHERE $condition", rows=rows, condition=sql(condition, **holes))


def is_in(column: Value, values: Iterable[object]) -> Sql:
    listed = [constant(value) for value in values]
    return exp.In(this=sql("($column)", column=column), expressions=listed) if listed else exp.false()


def chain(rows: Sql, steps: Iterable[Step]) -> Sql:
    """Pass rows through each step in turn, as one flat query however many steps there are."""
    queries = [rows]
    for step in steps:
        queries.append(step(f"step_{len(queries)}"))
    ctes = [
        exp.CTE(this=query, alias=exp.TableAlias(this=exp.to_identifier(f"step_{number}")))
        for number, query in enumerate(queries, 1)
    ]
    whole = sql("SELECT * FROM $last", last=f"step_{len(queries)}")
    whole.set("with_", exp.With(expressions=ctes))
    return whole
