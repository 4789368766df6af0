"""CSV and TSV."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.formats.grid import (
    find_header,
    headers_of,
    is_blank,
    title_notes,
    unasked_header,
    width_of,
)
from lateetl_assets.intake.formats.spool import Record
from lateetl_assets.intake.limits import MAX_LINE, ROWS_ABOVE_HEADER
from lateetl_assets.intake.values.headers import Wanted

_DELIMITERS = (",", ";", "\t", "|")
_SEP_LINE = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)
# Exports write ="007" so that Excel keeps the zeros.
_AS_TEXT = re.compile(r'^="([^"]*)"$')
_TOP_SIZE = 1 << 20

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


@dataclass(frozen=True)
class Table:
    delimiter: str
    headers: tuple[str, ...]
    lines_above: int
    rows: Iterator[Record]


def open_table(lines: Iterator[str], wanted: Wanted, notes: list[str], *, is_tsv: bool) -> Table:
    """The model says which headers to expect, so the delimiter is the one that brings them out."""
    source, top = wanted.feed.source, list(_top(lines))
    if top and "\0" in top[0]:
        raise Refusal(
            "it is not text. Set `format` for the source, or `encoding` if it is UTF-16 with no mark"
        )
    stated = _SEP_LINE.fullmatch(top[0]) if top else None
    above = 1 if stated else 0
    candidates = _candidates(source.delimiter or (stated[1] if stated else None), is_tsv=is_tsv)
    if source.header:
        delimiter = _delimiter_by_width(top[above:], candidates, len(source.header))
        header = unasked_header(split(top[above:], delimiter, above), source.header)
    else:
        delimiter, header = _delimiter_by_header(top, above, candidates, wanted)
    notes += title_notes(split(top[above:], delimiter, above), header)
    above = header.last_line if header else above
    rows = split(chain(top[above:], lines), delimiter, above)
    return Table(delimiter, headers_of(header, wanted), above, rows)


def split(lines: Iterable[str], delimiter: str, lines_above: int = 0) -> Iterator[Record]:
    """Split lines into records. A quote that is never closed spoils its own line and no other."""
    queue = _Lines(lines)
    quoted = csv.reader(queue, delimiter=delimiter, strict=True, skipinitialspace=delimiter != " ")
    number = lines_above
    while line := queue.begin_record():
        number += 1
        if '"' not in line:
            yield Record(number, line.rstrip("\r\n\x1a").split(delimiter))
            continue
        queue.give_back(0)
        try:
            cells = next(quoted)
            if '="' in line:
                cells = [_AS_TEXT.sub(r"\1", cell) for cell in cells]
            yield Record(number, cells, text="".join(queue.taken).rstrip("\r\n"))
            number += len(queue.taken) - 1
        except csv.Error:
            queue.give_back(1)
            yield _loosely_split(number, line.rstrip("\r\n"), delimiter)


class _Lines:
    """Lines that can be read again, after a quote has swallowed them."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = iter(lines)
        self._again: deque[str] = deque()
        self._size = 0
        self.taken: list[str] = []

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._again.popleft() if self._again else next(self._lines)
        self.taken.append(line)
        self._size += len(line)
        if self._size > MAX_LINE:
            raise csv.Error
        return line

    def begin_record(self) -> str:
        line = self._again.popleft() if self._again else next(self._lines, "")
        self.taken, self._size = [line], 0
        return line

    def give_back(self, kept: int) -> None:
        self._again.extendleft(reversed(self.taken[kept:]))
        del self.taken[kept:]


def _loosely_split(number: int, line: str, delimiter: str) -> Record:
    """Accept spaces after a closing quote, and paired quotes in a field that is not quoted whole."""
    mark = re.escape(delimiter)
    field = re.compile(rf' *"((?:[^"]|"")*+)" *{mark}|((?:[^"{mark}]|"[^"{mark}]*+")*+){mark}')
    cells, position, ended = [], 0, line + delimiter
    while match := field.match(ended, position):
        cells.append(match[2] if match[1] is None else match[1].replace('""', '"'))
        position = match.end()
    if position == len(ended):
        return Record(number, cells, text=line)
    cells += ended[position:-1].split(delimiter)
    return Record(number, cells, fault="the row has a quote that is not closed", text=line)


def _top(lines: Iterator[str]) -> Iterator[str]:
    size = 0
    for line in islice(lines, ROWS_ABOVE_HEADER + 1):
        yield line
        if (size := size + len(line)) > _TOP_SIZE:
            return


def _candidates(known: str | None, *, is_tsv: bool) -> list[str]:
    """Of delimiters that fit equally well, the first wins."""
    if known:
        return [known]
    return ["\t", *_DELIMITERS] if is_tsv else [*_DELIMITERS]


def _delimiter_by_header(
    top: list[str], above: int, candidates: list[str], wanted: Wanted
) -> tuple[str, Record | None]:
    findings = {}
    for mark in candidates:
        findings[mark] = find_header(split(top[above:], mark, above), wanted)
        if findings[mark].named == len(wanted.keys) > 1:
            break
    delimiter = max(findings, key=lambda mark: findings[mark].rank)
    return delimiter, findings[delimiter].header


def _delimiter_by_width(top: list[str], candidates: list[str], width: int) -> str:
    rows = {mark: [row.cells for row in split(top, mark) if not is_blank(row.cells)] for mark in candidates}
    fitting = {mark: sum(width_of(cells) <= width <= len(cells) for cells in rows[mark]) for mark in rows}
    delimiter = max(candidates, key=fitting.__getitem__)
    if rows[delimiter] and not fitting[delimiter]:
        found = max(len(rows[mark][0]) for mark in rows if rows[mark])
        raise Refusal(f"its rows have {found} fields, and the source's `header` names {width}")
    return delimiter
