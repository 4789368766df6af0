"""A query that gains its columns step by step, so that no expression is written or computed twice."""

from sqlglot import exp

from lateetl_assets.warehouse.sql import Hole, Sql, sql


class Steps:
    """Each named expression goes into the first step that has all the names it uses."""

    def __init__(self, rows: Sql, prefix: str = "v") -> None:
        self._prefix = prefix
        self._rows = rows
        self._steps: list[list[Sql]] = []
        self._depths: dict[str, int] = {}

    def let(self, fragment: str, /, **holes: Hole) -> str:
        """Compute a fragment for each row, and give the name of the result."""
        expression = sql(fragment, **holes)
        uses = (self._depths.get(column.parts[0].name, 0) for column in expression.find_all(exp.Column))
        depth = max(uses, default=0)
        name = f"{self._prefix}{len(self._depths)}"
        self._depths[name] = depth + 1
        if depth == len(self._steps):
            self._steps.append([])
        self._steps[depth].append(exp.Alias(this=expression, alias=exp.to_identifier(name)))
        return name

    def select(self, fragment: str, /, **holes: Hole) -> Sql:
        """Fill a query that reads `steps`."""
        names = [f"step_{depth}" for depth in range(len(self._steps))] + ["steps"]
        queries = [sql("SELECT * FROM $rows AS batch", rows=self._rows)]
        for before, step in zip(names, self._steps, strict=False):
            queries.append(sql("SELECT *, $named FROM $before", named=step, before=before))
        query = sql(fragment, **holes)
        aliases = [exp.TableAlias(this=exp.to_identifier(name)) for name in names]
        steps = [exp.CTE(this=step, alias=alias) for step, alias in zip(queries, aliases, strict=True)]
        query.set("with_", exp.With(expressions=steps))
        return query
