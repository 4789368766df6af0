"""A large CSV file with nothing irregular in it, split and typed by DuckDB in one pass."""

import re
import shutil
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import duckdb

from lateetl_assets.intake.batch import Batch, SourceColumn, text_columns
from lateetl_assets.intake.formats.delimited import Table, split
from lateetl_assets.intake.formats.grid import may_be_footer
from lateetl_assets.intake.formats.parquet import File, parquet_batch
from lateetl_assets.intake.formats.spool import read_csv
from lateetl_assets.intake.limits import MAX_LINE
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.values.cells import Cells, try_cast
from lateetl_assets.intake.values.layout import Layout
from lateetl_assets.intake.values.spelling import doubted
from lateetl_assets.intake.workspace import file_name, is_our_failure
from lateetl_assets.warehouse.sql import Sql, Value, node, sql, text

_SAMPLE_ROWS = 2000
_TAIL_SIZE = 1 << 16
_CHUNK = 1 << 20


def regular_batch(staging: Staging, file: File, table: Table, encoding: str) -> Batch | None:
    """None if the file has a footer, or a malformed or empty row, and must be split line by line."""
    local = file.local if encoding.startswith("utf-8") else _in_utf8(staging, file.local, encoding)
    if not table.delimiter.isascii() or _has_footer(local, table.delimiter):
        return None
    if (lines := _count_lines(local, table.delimiter)) is None:
        return None
    columns = text_columns(table.headers)
    types = {column.name: column.sql_type for column in columns}
    options = {"delim": text(table.delimiter), "compression": text("none")}
    rows = read_csv(local, types, MAX_LINE, skip=table.lines_above, **options)
    batch = Batch(rows, columns, {file.key: file.path}, 0, table.delimiter)
    try:
        spilled = _Spill(staging, batch).write()
    except duckdb.Error as error:
        if is_our_failure(error):
            raise
        return None
    if spilled is None:
        return None
    typed = parquet_batch(staging.space, [replace(file, local=spilled)], lines_above=table.lines_above)
    if not _has_every_line(staging, typed, lines - table.lines_above):
        return None
    named = (replace(kept, header=own.header) for kept, own in zip(typed.columns, columns, strict=False))
    return replace(typed, columns=tuple(named), delimiter=table.delimiter, size=local.stat().st_size)


class _Spill:
    """Copies the rows to Parquet. A column is stored typed if all its values are plain, else as text."""

    def __init__(self, staging: Staging, batch: Batch) -> None:
        self.space, self.feed, self.batch = staging.space, staging.feed, batch
        self.read = Layout(staging.wanted, batch).cells
        columns = [cells.column for cells in self.read]
        self.candidates = [c for c in self.read if c.has_spelling and columns.count(c.column) == 1]

    def write(self) -> Path | None:
        sample = sql("SELECT * FROM $rows AS batch LIMIT $count", rows=self.batch.rows, count=_SAMPLE_ROWS)
        # The first rows nearly always tell which columns are plain. If not, the second pass knows.
        rows, typed, file = self._typed(sample, self.candidates), self.candidates, None
        while True:
            check = "SELECT bool_or(is_irregular), bool_and($is_plain) FROM $rows AS typed"
            flags = [f"plain_{cells.column.name}" for cells in typed]
            [(is_irregular, *are_plain)] = self.space.rows(sql(check, is_plain=flags, rows=rows))
            if is_irregular:
                return None
            plain = [cells for cells, is_plain in zip(typed, are_plain, strict=True) if is_plain is not False]
            plain = [cells for cells in plain if cells not in doubted(self.read, plain, self.feed.source)]
            if file and plain == typed:
                return file
            typed = plain
            file = self.space.spill(self._typed(self.batch.rows, typed))
            rows = sql("SELECT * FROM read_parquet($file)", file=file_name(file))

    def _typed(self, rows: Sql, typed: Collection[Cells]) -> Sql:
        values: dict[str, Value] = {column.name: column.name for column in self.batch.columns}
        for cells in typed:
            name = cells.column.name
            values[name] = try_cast(name, cells.type)
            values[f"plain_{name}"] = cells.is_plain(
                is_utc=self.feed.timezone == "UTC", trusts_point=self.batch.delimiter == ","
            )
        # Only in a condition does DuckDB skip the costly half of an AND.
        is_irregular = "CASE WHEN any_of($sign) THEN true ELSE false END"
        values["is_irregular"] = sql(is_irregular, sign=list(_irregularities(self.batch.columns)))
        return sql(
            "SELECT $value AS $name FROM $rows AS batch", value=[*values.values()], name=[*values], rows=rows
        )


def _irregularities(columns: tuple[SourceColumn, ...]) -> Iterator[Sql]:
    """Signs of what only the line-by-line reader handles: an empty row, a second header, a stray quote."""
    names = [column.name for column in columns]
    is_blank = r"$name IS NULL OR (NOT $name BETWEEN '!' AND '~' AND regexp_full_match($name, '[\s\pZ]*'))"
    yield sql(f"all_of({is_blank})", name=names)
    for header in (columns[0].header, f"\ufeff{columns[0].header}"):
        yield sql("$first = $header", first=node(names[0]), header=text(header))
    for name in names:
        yield sql("""contains($name, '"') AND regexp_matches($name, '^( +|=)"')""", name=name)


def _has_every_line(staging: Staging, batch: Batch, lines: int) -> bool:
    """DuckDB skips empty lines without a word, so each line must be shown to be in a row."""
    [(rows,)] = staging.space.rows(sql("SELECT count(*) FROM $rows AS batch", rows=batch.rows))
    if rows == lines:
        return True
    count = "SELECT 0, sum(strlen($name) - strlen(replace($name, chr(10), ''))) FROM $rows AS batch"
    names = [column.name for column in batch.columns if column.is_text]
    [line_breaks] = staging.space.rows(sql(count, name=names, rows=batch.rows))
    return bool(rows + sum(filter(None, line_breaks)) == lines)


def _count_lines(file: Path, delimiter: str) -> int | None:
    """Up to the last line that is not empty, or None if DuckDB would misread one."""
    # It joins `"a" "b"` into one value, and keeps the mark with which DOS ends a file.
    inside = b"[^%s\\r\\n]" % re.escape(delimiter.encode())
    rejoined = re.compile(b'" +"%s|"(?<=%s") +"' % (inside, inside))
    breaks, last = 0, b""
    with file.open("rb") as bytes_:
        while chunk := bytes_.read(_CHUNK) + bytes_.readline(_CHUNK):
            if b"\x1a" in chunk or (b'"' in chunk and b'" ' in chunk and rejoined.search(chunk)):
                return None
            breaks, last = breaks + chunk.count(b"\n"), chunk
    return breaks - last[len(last.rstrip(b"\r\n")) :].count(b"\n") + 1


def _has_footer(file: Path, delimiter: str) -> bool:
    with file.open("rb") as bytes_:
        bytes_.seek(max(file.stat().st_size - _TAIL_SIZE, 0))
        last = bytes_.read().decode(errors="replace").rstrip().splitlines()[-1:]
    return any(may_be_footer(row.cells) for row in split(last, delimiter))


def _in_utf8(staging: Staging, file: Path, encoding: str) -> Path:
    copy = staging.space.new_file(".csv")
    with (
        file.open(encoding=encoding, newline="") as source,
        copy.open("w", encoding="utf-8", newline="") as target,
    ):
        shutil.copyfileobj(source, target)
    return copy
