"""Finding the parts of a table that differ from a copy's, without reading the copy or moving a row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lateetl_assets.warehouse.engine import Copier, Engine
from lateetl_assets.warehouse.relations import is_in
from lateetl_assets.warehouse.sql import Sql, Value, select, sql

# By the part's number, as text because they are kept in JSON.
Digests = Mapping[str, str]


@dataclass(frozen=True)
class Parts:
    """Divides rows by a column of whole numbers. With none, the table is one part."""

    key: str | None = None
    width: int = 1

    @property
    def number(self) -> Sql:
        # Engines round a quotient differently, but not a remainder.
        return sql("coalesce($key - $key % $width, 0)", key=self.key or 0, width=self.width)

    def among(self, numbers: Sequence[int]) -> Sql:
        """The range lets an index or a block's statistics rule out the other rows."""
        bounds = {"low": min(numbers) - self.width, "high": max(numbers) + self.width}
        condition = "$key > $low AND $key < $high AND $is_listed"
        return sql(condition, key=self.key or 0, is_listed=is_in(self.number, numbers), **bounds)

    def digests(self, engine: Engine | Copier, rows: Value, names: Sequence[str]) -> Digests:
        query = "SELECT _part, count(*), $digest FROM $rows AS parted GROUP BY _part"
        parted = select({"_part": self.number}, rows, keep_all=True)
        found = engine.rows(sql(query, digest=engine.digest(names), rows=parted))
        return {str(number): f"{count} {digest}" for number, count, digest in found}


def differing(old: Digests, new: Digests) -> list[int]:
    """
    >>> differing({"1": "a", "2": "b", "3": "c"}, {"2": "b", "3": "d", "4": "e"})
    [1, 3, 4]
    """
    return sorted(int(part) for part in {*old, *new} if old.get(part) != new.get(part))
