"""A query that gains its columns layer by layer, so that no expression is written or computed twice."""

from itertools import pairwise

from sqlglot import exp

from lateetl_assets.warehouse.relations import with_ctes
from lateetl_assets.warehouse.sql import Hole, Sql, sql


class Layers:
    """Each named expression goes into the first layer that has all the names it uses."""

    def __init__(self, rows: Sql, prefix: str = "v") -> None:
        self._prefix = prefix
        self._rows = rows
        self._layers: list[list[Sql]] = []
        self._depths: dict[str, int] = {}

    def let(self, fragment: str, /, **holes: Hole) -> str:
        """Compute a fragment for each row, and give the name of the result."""
        expression = sql(fragment, **holes)
        uses = (self._depths.get(column.parts[0].name, 0) for column in expression.find_all(exp.Column))
        depth = max(uses, default=0)
        name = f"{self._prefix}{len(self._depths)}"
        self._depths[name] = depth + 1
        if depth == len(self._layers):
            self._layers.append([])
        self._layers[depth].append(exp.Alias(this=expression, alias=exp.to_identifier(name)))
        return name

    def select(self, fragment: str, /, **holes: Hole) -> Sql:
        """Fill a query that reads `layers`."""
        names = [f"layer_{depth}" for depth in range(len(self._layers))] + ["layers"]
        queries = {names[0]: sql("SELECT * FROM $rows AS batch", rows=self._rows)}
        for (before, name), layer in zip(pairwise(names), self._layers, strict=True):
            queries[name] = sql("SELECT *, $named FROM $before", named=layer, before=before)
        return with_ctes(queries, sql(fragment, **holes))
