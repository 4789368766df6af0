"""Rows that Python has split into cells, gathered by shape so that DuckDB reads many files as one."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sqlglot import exp

from lateetl_assets.intake.batch import Batch, text_columns
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.workspace import file_name
from lateetl_assets.warehouse.sql import Sql, Value, node, sql, text

_OWN_COLUMNS = {
    "datafeed_key": "BIGINT",
    "_line": "BIGINT",
    "_typed": "VARCHAR",
    "_fault": "VARCHAR",
    "_text": "VARCHAR",
}
_SMALLEST_BUFFER = 1 << 16
_BYTES_PER_CHARACTER = 4


class Record(NamedTuple):
    line: int
    cells: Sequence[str]
    # A 1 for each cell that the source held as a number, a date or a boolean, and a 0 for the others.
    typed: str = ""
    fault: str = ""
    # The row as it was written, where it has a quote or a fault.
    text: str = ""

    @property
    def last_line(self) -> int:
        return self.line + len(re.findall(r"\r\n?|\n", self.text))


class Shape(NamedTuple):
    headers: tuple[str, ...]
    delimiter: str | None = None
    remembered: tuple[tuple[str, str], ...] | None = None


@dataclass
class _Part:
    file: Path
    paths: dict[int, str] = field(default_factory=dict)
    longest: int = 0
    has_faults: bool = False
    has_typed_cells: bool = False


class Spool:
    def __init__(self, staging: Staging) -> None:
        self._staging = staging
        self._parts: dict[Shape, _Part] = {}

    def add(self, key: int, path: str, shape: Shape, records: Iterable[Record]) -> None:
        """Keep all of a delivery's records, each with a cell for every header, or none if reading fails."""
        if shape not in self._parts:
            self._parts[shape] = _Part(self._staging.space.new_file(".csv"))
        part = self._parts[shape]
        with part.file.open("a", encoding="utf-8", newline="") as file:
            start = file.tell()
            write = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow
            try:
                for line, cells, typed, fault, written in records:
                    length = write((key, line, typed, fault, written, *cells))
                    if length > part.longest:
                        part.longest = length
                    if fault or typed:
                        part.has_faults |= bool(fault)
                        part.has_typed_cells |= "1" in typed
            except BaseException:
                file.truncate(start)
                raise
        part.paths[key] = path

    def stage(self) -> None:
        for shape, part in self._parts.items():
            if part.paths:
                self._staging.add(_batch(shape, part))


def _batch(shape: Shape, part: _Part) -> Batch:
    columns = text_columns(shape.headers)
    types = _OWN_COLUMNS | {column.name: column.sql_type for column in columns}
    longest = part.longest * _BYTES_PER_CHARACTER
    return Batch(
        read_csv(part.file, types, longest, new_line=text(r"\n"), parallel=False),
        columns,
        part.paths,
        part.file.stat().st_size,
        shape.delimiter,
        is_spooled=True,
        has_faults=part.has_faults,
        has_typed_cells=part.has_typed_cells,
        remembered=None if shape.remembered is None else dict(shape.remembered),
    )


def read_csv(file: Path, types: Mapping[str, str], longest: int, **options: Value) -> Sql:
    """Nothing is sniffed, because DuckDB's sniffer drops rows that it does not expect."""
    pairs = [exp.PropertyEQ(this=text(name), expression=text(kind)) for name, kind in types.items()]
    longest = max(longest + 16, _SMALLEST_BUFFER)
    call = """read_csv(
        $file, columns := $columns, quote := '"', escape := '"', header := FALSE, auto_detect := FALSE,
        strict_mode := TRUE, hive_partitioning := FALSE, max_line_size := $longest, buffer_size := $buffer
    )"""
    named = [
        exp.PropertyEQ(this=exp.to_identifier(name), expression=node(it)) for name, it in options.items()
    ]
    reader = sql(
        call, file=file_name(file), columns=exp.Struct(expressions=pairs), longest=longest, buffer=longest * 2
    )
    reader.set("expressions", [*reader.expressions, *named])
    return exp.Table(this=reader)
