"""A query that gains its columns step by step, so that no expression is written or computed twice."""

from itertools import pairwise

from sqlglot import exp

from lateetl_assets.warehouse.relations import with_ctes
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
        queries = {names[0]: sql("SELECT * FROM $rows AS batch", rows=self._rows)}
        for (before, name), step in zip(pairwise(names), self._steps, strict=True):
            queries[name] = sql("SELECT *, $named FROM $before", named=step, before=before)
        return with_ctes(queries, sql(fragment, **holes))
