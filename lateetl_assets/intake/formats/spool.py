"""Rows of text, gathered by shape in a file that DuckDB parses, so that it reads many deliveries as one."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sqlglot import exp

from lateetl_assets.intake.batch import LACKED, Batch, text_columns
from lateetl_assets.intake.formats.text import BYTES_PER_CHARACTER, count_lines
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.workspace import file_name
from lateetl_assets.warehouse.sql import sql, text

_OWN_COLUMNS = dict.fromkeys(("datafeed_key", "_line"), "BIGINT") | dict.fromkeys(
    ("_typed", "_fault", "_text"), "VARCHAR"
)
# Nothing is sniffed, because DuckDB's sniffer drops rows that it does not expect.
_READ = """SELECT * FROM read_csv(
    $file, columns := $columns, delim := $delimiter, quote := '"', escape := '"', new_line := '\\n',
    header := FALSE, auto_detect := FALSE, strict_mode := TRUE, hive_partitioning := FALSE,
    max_line_size := $longest, buffer_size := $buffer, parallel := $is_parallel
)"""


class Record(NamedTuple):
    line: int
    cells: Sequence[str]
    # A 1 for each cell that the source held as a number, a date or a boolean, `LACKED` for one that
    # the row does not have, and a 0 for the others.
    typed: str = ""
    fault: str = ""
    # The row as it was written. It is kept only with a fault.
    text: str = ""

    @property
    def last_line(self) -> int:
        return self.line + count_lines(self.text)


class Regular(NamedTuple):
    """Lines of CSV that are a row each, with a field for every header, and so are copied as they stand."""

    line: int
    text: str


class Shape(NamedTuple):
    headers: tuple[str, ...]
    delimiter: str | None = None
    remembered: tuple[tuple[str, str], ...] | None = None


@dataclass
class _Part:
    file: Path
    paths: dict[int, str] = field(default_factory=dict)
    longest: int = 1 << 14
    has_faults: bool = False
    has_typed_cells: bool = False
    has_lacked_cells: bool = False
    has_line_breaks: bool = False


class Spool:
    def __init__(self, staging: Staging) -> None:
        self._staging = staging
        self._parts: dict[Shape, _Part] = {}

    def add(self, key: int, path: str, shape: Shape, records: Iterable[Record | Regular]) -> None:
        """Keep all of a delivery's records, each with a cell for every header, or none if reading fails."""
        if shape not in self._parts:
            self._parts[shape] = _Part(self._staging.space.new_file(".csv"))
        part, mark = self._parts[shape], shape.delimiter or ","
        before = mark.replace("%", "%%").join([str(key), "%d", "", "", "", ""]).encode()
        with part.file.open("a", encoding="utf-8", newline="") as file:
            start = file.tell()
            write = csv.writer(file, delimiter=mark, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow
            try:
                for record in records:
                    if isinstance(record, Regular):
                        # One call numbers all the lines, several times faster than a loop.
                        rows = record.text.encode().replace(b"%", b"%%")
                        marked = b"".join([before, rows.replace(b"\n", b"\n" + before), b"\n"])
                        count = (len(marked) - len(rows)) // len(before)
                        file.flush()
                        file.buffer.write(marked % tuple(range(record.line, record.line + count)))
                        length = len(record.text) + 50
                    else:
                        line, cells, typed, fault, written = record
                        length = write((key, line, typed, fault, fault and written, *cells))
                        part.has_faults |= bool(fault)
                        part.has_typed_cells |= "1" in typed
                        part.has_lacked_cells |= LACKED in typed
                        part.has_line_breaks |= count_lines("".join(cells) + written) > 0
                    part.longest = max(part.longest, length)
            except BaseException:
                file.truncate(start)
                raise
        part.paths[key] = path

    def stage(self) -> None:
        for shape, part in self._parts.items():
            if part.paths:
                self._staging.add(_batch(shape, part))


def _batch(shape: Shape, part: _Part) -> Batch:
    columns, longest = text_columns(shape.headers), part.longest * BYTES_PER_CHARACTER
    types = _OWN_COLUMNS | {column.name: column.sql_type for column in columns}
    pairs = [exp.PropertyEQ(this=text(name), expression=text(kind)) for name, kind in types.items()]
    rows = sql(
        _READ,
        file=file_name(part.file),
        columns=exp.Struct(expressions=pairs),
        delimiter=text(shape.delimiter or ","),
        longest=longest,
        buffer=longest * 2,
        # A thread that starts inside a value would take its lines for rows.
        is_parallel=not part.has_line_breaks,
    )
    return Batch(
        rows,
        columns,
        part.paths,
        part.file.stat().st_size,
        shape.delimiter,
        is_spooled=True,
        has_faults=part.has_faults,
        has_typed_cells=part.has_typed_cells,
        has_lacked_cells=part.has_lacked_cells,
        remembered=None if shape.remembered is None else dict(shape.remembered),
    )
