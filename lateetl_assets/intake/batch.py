"""Rows as their source has them, before they are typed."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlglot import exp

from lateetl_assets.warehouse.sql import Sql, constant, sql, text

# In `_typed`, the mark of a cell that the row does not have at all. Only a partial table tells it from empty.
LACKED = "-"


class Refusal(Exception):
    """Why a whole delivery cannot be read, and what would mend it."""


@dataclass(frozen=True)
class File:
    """A delivery's bytes on this machine."""

    key: int
    path: str
    local: Path


@dataclass(frozen=True)
class SourceColumn:
    header: str
    # Its name in the batch's rows, where a header could be empty or occur twice.
    name: str
    sql_type: str = "VARCHAR"

    @property
    def is_text(self) -> bool:
        return self.sql_type == "VARCHAR"


@dataclass(frozen=True)
class Batch:
    """Deliveries of one shape, which are typed together.

    `rows` has `datafeed_key`, `_line` and the columns. Spooled rows also have `_fault` (why the row is
    malformed), `_text` (the row as written, if so) and `_typed` (a mark for each cell: see `Record`).
    """

    rows: Sql
    columns: tuple[SourceColumn, ...]
    paths: Mapping[int, str]
    size: int
    delimiter: str | None = None
    is_spooled: bool = False
    has_faults: bool = False
    has_typed_cells: bool = False
    has_lacked_cells: bool = False
    # For rejects that are replayed: the spellings that their files had, by header.
    remembered: Mapping[str, str] | None = None

    @property
    def headers(self) -> tuple[str, ...]:
        return tuple(column.header for column in self.columns)

    @property
    def is_of_sheets(self) -> bool:
        """Whether a typed number may be a serial date. A replay has only the paths to go by."""
        return bool(self.delimiter) or any(".xls" in path.lower() for path in self.paths.values())

    def by_delivery(self, values: Sequence[str | None], sql_type: str = "VARCHAR") -> Sql:
        """For each row, the value of its delivery. They are in the order of `paths`."""
        if len(set(values)) == 1:
            return exp.cast(constant(values[0]), sql_type)
        # One literal, because a node for each of 10,000 files is slow to copy.
        first, given = min(self.paths), dict(zip(self.paths, values, strict=True))
        listed = text(json.dumps([given.get(key) for key in range(first, max(self.paths) + 1)]))
        pick = f"CAST(CAST($listed AS JSON) AS {sql_type}[])[datafeed_key - $first + 1]"
        return sql(pick, listed=listed, first=first)

    def only(self, keys: Collection[int]) -> "Batch":
        if len(keys) == len(self.paths):
            return self
        kept = "SELECT * FROM $rows AS batch WHERE datafeed_key IN (SELECT unnest($keys))"
        rows = sql(kept, rows=self.rows, keys=key_list(keys))
        return replace(self, rows=rows, paths={key: self.paths[key] for key in keys})

    def is_typed(self, column: SourceColumn) -> Sql:
        """Whether a cell is a number or a date as such, and so has no spelling."""
        if column.is_text and self.has_typed_cells and column in self.columns:
            place = self.columns.index(column) + 1
            return sql("coalesce(substring(_typed, $place, 1) = '1', FALSE)", place=place)
        return sql("FALSE" if column.is_text else "TRUE")

    def lacks(self, column: SourceColumn) -> Sql:
        """Whether a row is without this column, although the batch has it."""
        if not self.has_lacked_cells:
            return sql("FALSE")
        is_marked = "coalesce(substring(_typed, $place, 1) = $mark, FALSE)"
        return sql(is_marked, place=self.columns.index(column) + 1, mark=text(LACKED))


def text_columns(headers: Iterable[str]) -> tuple[SourceColumn, ...]:
    # Headers go into SQL as text, which can hold neither NUL nor half a surrogate pair.
    sound = (header.encode(errors="replace").decode().replace("\0", "") for header in headers)
    return tuple(SourceColumn(header, f"c{position}") for position, header in enumerate(sound))


def key_list(keys: Iterable[int]) -> Sql:
    # One literal, because a node for each of 10,000 keys is slow to copy.
    return sql("CAST($keys AS BIGINT[])", keys=text(str(list(keys))))
