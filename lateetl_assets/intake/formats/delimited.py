"""CSV and TSV, of any size.

DuckDB parses the rows, from the spool. It cannot tell a row's line, and one bad quote costs it the rest of
the file, so each line is numbered on its way there, and the irregular ones are rewritten by `csv`.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from lateetl_assets.intake.batch import File, Refusal
from lateetl_assets.intake.formats.grid import FOOTER_ROWS, Table, width_of
from lateetl_assets.intake.formats.spool import Record, Regular, Shape, Spool
from lateetl_assets.intake.formats.text import Lines, blocks_of
from lateetl_assets.intake.limits import MAX_LINE, ROWS_ABOVE_HEADER
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.values.headers import Wanted

_SEP_LINE = re.compile(r'\A"?sep=([^\w"\r\n])"?[^\w\r\n]*(?=[\r\n])', re.IGNORECASE)
# Exports write ="007" so that Excel keeps the zeros.
_AS_TEXT = re.compile(r'^="([^"]*)"$')
_BARE = "".join(chr(code) for code in range(32, 127) if chr(code) not in '"\\')
_STRAY_QUOTE = "the row has a quote that is out of place or not closed"
# While a row is parsed, half a surrogate pair, which no text holds, stands in for each escaped character.
_HIDDEN = 0xD800
_SHOWN = {_HIDDEN + code: chr(code) for code in range(128)}
_SHOWN |= {_HIDDEN + ord(letter): meant for letter, meant in zip("tnr", "\t\n\r", strict=True)}

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


class _HasEscapes(Exception):
    """A row makes sense only if a backslash escapes its quotes."""


def spool_delimited(staging: Staging, spool: Spool, file: File, *, is_tsv: bool) -> None:
    source = staging.feed.source

    def read(escape: str | None) -> None:
        blocks = blocks_of(file.local, source.encoding)
        top = next(blocks, "")
        if "\0" in top[:100].partition("\n")[0]:
            raise Refusal("it is not text. Set `format` for the source, or `encoding` for unmarked UTF-16")
        stated, top = _SEP_LINE.match(top), _SEP_LINE.sub("", top)
        marks = source.delimiter or (stated[1] if stated else "\t,;|" if is_tsv else ",;\t|")
        mark, table = _table(top, marks, escape, staging.wanted)
        # PostgreSQL and MySQL write NULL so, and escape with backslashes. Other files merely copy the \N.
        is_dump = mark == "\t" and not escape and "\t\\N" in top
        rows = _Splitter(Lines(chain([top], blocks)), mark, "unsure" if is_dump else escape).body(table)
        spool.add(file.key, file.path, Shape(table.headers, mark), table.records(rows, mark))
        staging.notes[file.key] += table.notes

    try:
        read(source.escape)
    except _HasEscapes:
        read("quotes")


def _table(top: str, marks: str, escape: str | None, wanted: Wanted) -> tuple[str, Table]:
    """The model says which headers to expect, so the delimiter is the first that brings them out best."""

    def rows(mark: str) -> Iterator[Record]:
        return islice(iter(_Splitter(Lines([top]), mark, escape).record, None), 2 * ROWS_ABOVE_HEADER)

    if not (given := wanted.feed.source.header):
        tables = {}
        for mark in marks:
            tables[mark] = Table(rows(mark), wanted)
            if tables[mark].rank[0] == len(wanted.keys) > 1:
                break
        return max(tables.items(), key=lambda pair: pair[1].rank)
    most = len(given)
    shapes = Counter((m, max(width_of(r.cells), min(len(r.cells), most))) for m in marks for r in rows(m))
    # An early file may lack the last columns, where the model can do without them.
    fitting = [(m, n) for m, n in shapes if n == most or (1 < n < most and not wanted.missing(given[:n]))]
    if shapes and not fitting:
        raise Refusal(f"its rows have {max(n for _, n in shapes)} fields, and its `header` names {most}")
    mark = max(fitting, key=shapes.__getitem__)[0] if fitting else marks[0]
    width = max((n for m, n in fitting if m == mark), default=most)
    return mark, Table(rows(mark), wanted, given[:width])


class _Splitter:
    """Splits lines into records. A quote that is never closed spoils its own line and no other."""

    def __init__(self, lines: Lines, mark: str, escape: str | None) -> None:
        self._lines, self._mark, self._escape = lines, mark, escape
        letters = {"quotes": "", "backslash": "tnr\r\n" + mark * mark.isascii()}.get(escape or "")
        self._escaped = None if letters is None else re.compile(rf'\\(["\\{re.escape(letters)}])')
        # A quote that is open above this line is known not to close.
        self._unclosed_until = 0

    def body(self, table: Table) -> Iterator[Record | Regular]:
        lines, width, regular = self._lines, len(table.headers), self._regular(table.headers)
        empty = re.compile(rf"[\s{re.escape(self._mark)}]*[\r\n]")
        while lines.number <= table.lines_above and lines.take():
            pass
        while True:
            lines.take(empty)
            first, run = lines.number, lines.take(regular)
            run = run.replace("\r\n", "\n").replace("\r", "\n") if "\r" in run else run
            # Its last rows may be the file's footer.
            last = run.rsplit("\n", FOOTER_ROWS + 2)[:-1]
            if len(last) > FOOTER_ROWS + 1:
                yield Regular(first, last.pop(0))
            for number, line in enumerate(last, lines.number - len(last)):
                yield Record(number, self._parsed(line) or [], text=line)
            if (record := self.record()) is None:
                return
            if not self._escaped and "\\" in record.text:
                self._check_backslashes(record, width)
            yield record

    def record(self) -> Record | None:
        number, line = self._lines.filled()
        if not line:
            return None
        taken = [line]
        cells = self._parsed(line, self._continued(taken))
        if cells is not None:
            return Record(number, cells, text="".join(taken).rstrip("\r\n"))
        self._unclosed_until = max(self._unclosed_until, number + len(taken) - 1)
        self._lines.give_back("".join(taken[1:]))
        line = line.rstrip("\r\n")
        if cells := self._parsed(re.sub(rf'" +(?={re.escape(self._mark)}|$)', '"', line)):
            return Record(number, cells, text=line)
        # In `"Big" Joe` the quotes are part of the value. In `"The "Old" Mill"` nobody can say.
        cells = line.split(self._mark)
        if any(cell.count('"') % 2 or re.fullmatch(r' *".*" *', cell) for cell in cells):
            return Record(number, cells, fault=_STRAY_QUOTE, text=line)
        return Record(number, cells, text=line)

    def _continued(self, taken: list[str]) -> Iterator[str]:
        """The lines of one record, for as long as the parser asks for more."""
        may_go_on, size, start = self._lines.number > self._unclosed_until, 0, 0
        while taken[-1] and (size := size + len(taken[-1])) <= 2 * MAX_LINE:
            # MySQL writes a line break in a value as a backslash and the break.
            if self._escape != "backslash" or not self._hidden(taken[-1]).endswith(chr(_HIDDEN + 10)):
                yield "".join(taken[start:])
                start = len(taken)
            if not may_go_on:
                return
            taken.append(self._lines.take())

    def _parsed(self, first: str, lines: Iterable[str] = ()) -> list[str] | None:
        """The cells of a line, or of the lines that begin with it."""
        is_padded = self._mark != " " and (' "' in first or first.count('"') % 2 == 1)
        hidden = map(self._hidden, lines or [first])
        try:
            cells = next(csv.reader(hidden, delimiter=self._mark, strict=True, skipinitialspace=is_padded))
        except (csv.Error, StopIteration):
            return None
        cells = [cell.translate(_SHOWN) for cell in cells] if self._escaped else cells
        return [_AS_TEXT.sub(r"\1", cell) if '="' in cell else cell.rstrip("\x1a") for cell in cells]

    def _hidden(self, line: str) -> str:
        return self._escaped.sub(lambda match: chr(_HIDDEN + ord(match[1])), line) if self._escaped else line

    def _check_backslashes(self, record: Record, width: int) -> None:
        if self._escape == "unsure" and (escape := re.search(r"\\[tnr\\]|\\$", record.text)):
            fix = "Set `escape: backslash` for the source if a database wrote it, or else `escape: none`"
            raise Refusal(f"line {record.line} has {escape[0]}, which may be an escape. {fix}")
        if self._escape != "none" and '\\"' in record.text and (record.fault or len(record.cells) != width):
            cells = _Splitter(self._lines, self._mark, "quotes")._parsed(record.text)
            if len(cells or ()) == width:
                raise _HasEscapes

    def _regular(self, headers: Sequence[str]) -> re.Pattern[str]:
        """Lines that are one row each, as RFC 4180 has it, and are neither empty nor the header again."""
        mark, odd = re.escape(self._mark), r'"\r\n\0\x1a' + r"\\" * (self._escape not in (None, "none"))
        # A dump's \N is one field only if the delimiter does not cut it.
        null = "" if self._mark in "\\N" else r"\\N|"
        field = rf'(?:"(?!="")[^{odd}]*+(?:""[^{odd}]*+)*+"|{null}[^{odd}{mark}]*+)'
        skipped = rf'(?:[^\S\r\n]|["{mark}])*+[\r\n]|\ufeff?"?{re.escape(headers[0])}["{mark}]'
        line = rf"(?!{skipped})(?:{field}{mark}){{{len(headers) - 1}}}{field}(?:\r\n?|\n)"
        # Most have only ASCII and no quotes. Trying that first halves the time.
        bare = rf"[{re.escape(_BARE.replace(self._mark, ''))}]*+"
        quick = rf"(?![\s{mark}]|{re.escape(headers[0])}{mark}){mark.join([bare] * len(headers))}\r?\n"
        return re.compile(rf"(?:{quick}|{line})*+")
