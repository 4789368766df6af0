"""The table inside a grid of cells: below any titles, and above any totals."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.formats.spool import Record
from lateetl_assets.intake.limits import MAX_COLUMNS
from lateetl_assets.intake.values.headers import Wanted, header_key

_FOOTER_ROWS = 5
_TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|sum|summe|gesamt(summe|ergebnis)?|totaa?le?s?|totaux"
    r"|итого|合計|合计)"
    r"( (g[eé]n[eé]ral|all|\(.*\)))? ?:?",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"[-+(]?[$€£¥₹]? ?[-\d.,'\s]*[$€£¥₹%]?\)?")


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def width_of(cells: Sequence[str]) -> int:
    """Spreadsheets pad a row with empty cells."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


class Finding(NamedTuple):
    """A row that may be the header."""

    header: Record | None = None
    named: int = 0
    width: int = 0

    @property
    def rank(self) -> tuple[int, int]:
        return self.named, self.width


def find_header(top: Iterable[Record], wanted: Wanted) -> Finding:
    """The first row that names the most wanted columns. If none names any, the first of the widest."""
    best = Finding()
    for record in top:
        found = Finding(record, wanted.score(record.cells), width_of(record.cells))
        if found.named > best.named or (not best.named and found.width > best.width):
            best = found
        if found.named == len(wanted.keys) > 0:
            break
    return best


def unasked_header(top: Iterable[Record], headers: Sequence[str]) -> Record | None:
    """A source whose `header` is in the model may send one after all."""
    first = next((row for row in top if not is_blank(row.cells)), None)
    return first if first and _is_header(first.cells, headers) else None


def title_notes(top: Iterable[Record], header: Record | None) -> list[str]:
    if header is None or all(is_blank(row.cells) for row in takewhile(lambda r: r.line < header.line, top)):
        return []
    return [f"skipped the titles above the header on line {header.line}"]


def headers_of(header: Record | None, wanted: Wanted) -> tuple[str, ...]:
    if wanted.feed.source.header:
        return wanted.feed.source.header
    if header is None:
        raise Refusal("it is empty. A file with no rows still needs its header")
    check_width(width_of(header.cells))
    headers = tuple(cell.strip().strip("\ufeff") for cell in header.cells[:MAX_COLUMNS])
    wanted.check(headers[: width_of(headers)])
    return headers


def _is_header(cells: Sequence[str], headers: Sequence[str]) -> bool:
    found, expected = (
        [header_key(cell.strip()) for cell in row[: width_of(row)]] for row in (cells, headers)
    )
    return found == expected


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise Refusal(f"it has over {MAX_COLUMNS:,} columns, which is the limit")


def _is_totals(cells: Sequence[str]) -> bool:
    label, *figures = [cell.strip() for cell in cells if cell.strip()] or [""]
    return bool(figures and _TOTAL.fullmatch(label) and all(map(_FIGURE.fullmatch, figures)))


class Body:
    """Turns the rows below a header into records of the header's width."""

    def __init__(self, headers: Sequence[str], note: Callable[[str], None], delimiter: str = ",") -> None:
        self.headers, self.note, self.delimiter = headers, note, delimiter
        self.width, self.named = len(headers), width_of(headers)

    def records(self, rows: Iterable[Record]) -> Iterator[Record]:
        last: deque[Record] = deque()
        previous = None
        for row in self._of_data(rows):
            last.append(row)
            if len(last) > _FOOTER_ROWS:
                previous = last.popleft()
                is_regular = len(previous.cells) == self.width and not previous.fault
                yield previous if is_regular else self._fitted(previous)
        yield from map(self._fitted, self._without_footer(list(last), previous))

    def _of_data(self, rows: Iterable[Record]) -> Iterator[Record]:
        """Leave out empty rows and repeats of the header. The first cell clears most rows cheaply."""
        for row in rows:
            first = row.cells[0] if row.cells else ""
            if not first.strip() and is_blank(row.cells) and not row.fault:
                continue
            may_repeat = first.lstrip("\ufeff") == self.headers[0] and self.named > 1
            if may_repeat and _is_header(row.cells, self.headers):
                self.note(f"skipped line {row.line}, which repeats the header")
            else:
                yield row

    def _without_footer(self, rows: list[Record], previous: Record | None) -> list[Record]:
        """A footer is totals, and lone remarks that an empty row or the totals set apart."""
        start = len(rows)
        while start and self.named > 1 and may_be_footer(rows[start - 1].cells):
            start -= 1
        kept, is_apart = rows[:start], False
        for place, row in enumerate(rows[start:], start):
            above = rows[place - 1] if place else previous
            is_apart |= _is_totals(row.cells) or (above is not None and above.last_line < row.line - 1)
            if _is_totals(row.cells) and sum(bool(cell.strip()) for cell in row.cells) < self.named:
                self.note(f"skipped line {row.line}, which is a totals row")
            elif is_apart and not row.fault:
                # It could be data, such as a company named Total, so it is kept where it can be seen.
                kind = "a totals row" if _is_totals(row.cells) else "a remark below the table"
                kept.append(row._replace(fault=f"the row looks like {kind}"))
            else:
                kept.append(row)
        return kept

    def _fitted(self, row: Record) -> Record:
        count, fault = len(row.cells), row.fault
        if not fault and (count < self.named or width_of(row.cells) > self.width):
            fault = f"the row has {count} field{'s' * (count != 1)}, and the header has {self.named}"
        written = (row.text or self.delimiter.join(row.cells)) if fault else ""
        cells = [*row.cells[: self.width], *[""] * (self.width - count)]
        return Record(row.line, cells, row.typed, fault, written)


def may_be_footer(cells: Sequence[str]) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    is_remark = len(filled) == 1 and (" " in filled[0] or bool(_TOTAL.fullmatch(filled[0])))
    return is_remark or _is_totals(cells)
