"""Staged rows as pandas frames, a chunk at a time and with only the columns that one expectation sees."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lateetl_assets.intake.expectations.scope import Scope
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.model.types import DOUBLE, TIMESTAMP, TableColumn
from lateetl_assets.warehouse.sql import Sql, Value, cast, render, sql

CHUNK_ROWS = 250_000
_EXACT_IN_A_FLOAT = 2**53


@dataclass(frozen=True)
class Chunk:
    datafeed_keys: list[int]
    values: pd.DataFrame
    # Each row's datafeed_key and _line, under the same index.
    positions: pd.DataFrame

    def by_delivery(self) -> Iterator["Chunk"]:
        for key, own in self.positions.groupby("datafeed_key"):
            yield Chunk([int(key)], self.values.loc[own.index], own)


class Chunker:
    def __init__(self, space: Workspace, rows: Sql, columns: Mapping[str, TableColumn]) -> None:
        self._space, self._rows, self._columns = space, rows, columns

    def chunks(self, scope: Scope, compared: Sequence[str], sizes: Mapping[int, int]) -> Iterator[Chunk]:
        """`sizes` has the number of rows of each delivery. Rows that agree on `compared` stay together."""
        numbered = self._numbered(scope, compared, max(sizes.values()))
        kept = self._space.keep(numbered, is_large=sum(sizes.values()) > CHUNK_ROWS)
        listing = sql("SELECT DISTINCT _chunk FROM $kept ORDER BY _chunk", kept=kept)
        for (number,) in self._space.rows(listing):
            yield self._fetch(sql("SELECT * FROM $kept WHERE _chunk = $number", kept=kept, number=number))

    def empty(self, datafeed_key: int) -> Chunk:
        nothing = self._fetch(sql("SELECT * FROM $rows AS staged WHERE false", rows=self._rows))
        return Chunk([datafeed_key], nothing.values, nothing.positions)

    def _numbered(self, scope: Scope, compared: Sequence[str], largest: int) -> Sql:
        if scope is Scope.ROW:
            in_turn = "SELECT *, (row_number() OVER () - 1) // $size AS _chunk FROM $rows AS staged"
            return sql(in_turn, size=CHUNK_ROWS, rows=self._rows)
        by_hash = """
            SELECT *, datafeed_key * $parts + CAST(hash(($compared, 0)) % $parts AS BIGINT) AS _chunk
            FROM $rows AS staged ORDER BY _chunk, _line
        """
        parts = largest // CHUNK_ROWS + 1 if scope is Scope.EQUAL_VALUES else 1
        return sql(by_hash, parts=parts, compared=[self._columns[name] for name in compared], rows=self._rows)

    def _fetch(self, rows: Sql) -> Chunk:
        query = sql(
            "SELECT datafeed_key, _line, $value AS $alias FROM $rows AS chunk ORDER BY datafeed_key, _line",
            value=[_for_pandas(column) for column in self._columns.values()],
            alias=[f"c{number}" for number in range(len(self._columns))],
            rows=rows,
        )
        table: pa.Table = self._space.connection.sql(render(query)).to_arrow_table()
        positions = table.select([0, 1]).to_pandas()
        values = {name: _series(table[2 + number]) for number, name in enumerate(self._columns)}
        keys = positions["datafeed_key"].unique().tolist()
        return Chunk(keys, pd.DataFrame(values, index=positions.index), positions)


def _for_pandas(column: TableColumn) -> Value:
    """Great Expectations holds its limits as floats, and compares times but not dates with times."""
    if column.type.kind in ("decimal", "date"):
        return cast(column, DOUBLE if column.type.is_number else TIMESTAMP)
    return column


def _series(column: pa.ChunkedArray) -> pd.Series:
    """Whole numbers with gaps become floats, as pandas has them, unless that would lose a digit."""
    extremes = pc.min_max(column).as_py().values() if pa.types.is_integer(column.type) else ()
    is_long = any(abs(each or 0) > _EXACT_IN_A_FLOAT for each in extremes)
    series = column.to_pandas(integer_object_nulls=is_long)
    return series.astype(object) if pa.types.is_string(column.type) else series
