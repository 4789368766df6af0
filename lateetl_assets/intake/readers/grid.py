"""The table inside a grid of cells: below any titles, and above any totals."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile

from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.headers import Wanted, header_key
from lateetl_assets.intake.limits import MAX_COLUMNS
from lateetl_assets.intake.readers.spool import Record

FOOTER_ROWS = 5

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


def find_header(top: Iterable[Record], wanted: Wanted) -> tuple[tuple[int, int], Record | None]:
    """The first row that names the most wanted columns, with a rank to compare it with other findings."""
    best: tuple[tuple[int, int], Record | None] = (0, 0), None
    for record in top:
        rank = wanted.score(record.cells), width_of(record.cells)
        if rank[0] > best[0][0] or (not best[0][0] and rank[1] > best[0][1]):
            best = rank, record
        if rank[0] == len(wanted.keys) > 0:
            break
    return best


def title_notes(top: Iterable[Record], header: Record | None) -> list[str]:
    above = takewhile(lambda row: header is not None and row.line < header.line, top)
    has_titles = any(not is_blank(row.cells) for row in above)
    return [f"skipped the titles above the header on line {header.line}"] if header and has_titles else []


def headers_of(header: Record | None, wanted: Wanted) -> tuple[str, ...]:
    if wanted.feed.source.header:
        return wanted.feed.source.header
    if header is None:
        raise Refusal("it is empty. A file with no rows still needs its header")
    check_width(len(header.cells[: width_of(header.cells)]))
    headers = tuple(cell.strip().strip("\ufeff") for cell in header.cells[:MAX_COLUMNS])
    wanted.check(headers[: width_of(headers)])
    return headers


def is_header(cells: Sequence[str], headers: Sequence[str]) -> bool:
    found, expected = (
        [header_key(cell.strip()) for cell in row[: width_of(row)]] for row in (cells, headers)
    )
    return found == expected


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise Refusal(f"it has over {MAX_COLUMNS:,} columns, which is the limit")


def is_totals(cells: Sequence[str]) -> bool:
    label, *figures = [cell.strip() for cell in cells if cell.strip()] or [""]
    return bool(figures and _TOTAL.fullmatch(label) and all(map(_FIGURE.fullmatch, figures)))


class Body:
    """Turns the rows below a header into records of the header's width."""

    def __init__(self, headers: Sequence[str], note: Callable[[str], None], delimiter: str = ",") -> None:
        self.headers, self.note, self.delimiter = headers, note, delimiter
        self.width, self.named = len(headers), width_of(headers)

    def records(self, rows: Iterable[Record]) -> Iterator[Record]:
        last: deque[Record] = deque()
        first_header, width = self.headers[0], self.width
        before = 0
        for row in rows:
            cells = row.cells
            if not (cells and cells[0].strip()) and is_blank(cells) and not row.fault:
                continue
            if (
                cells
                and cells[0].lstrip("\ufeff") == first_header
                and self.named > 1
                and is_header(cells, self.headers)
            ):
                self.note(f"skipped line {row.line}, which repeats the header")
                continue
            last.append(row)
            if len(last) > FOOTER_ROWS:
                row = last.popleft()
                before = row.line
                yield row if len(row.cells) == width and not row.fault else self._fitted(row)
        yield from map(self._fitted, self._without_footer(list(last), before))

    def _without_footer(self, rows: list[Record], before: int) -> list[Record]:
        """A footer is totals, and lone remarks that an empty row or the totals set apart."""
        start = len(rows)
        while start and self.named > 1 and may_be_footer(rows[start - 1].cells):
            start -= 1
        kept, is_apart = rows[:start], False
        for place, row in enumerate(rows[start:], start):
            above = rows[place - 1].line if place else before
            is_apart |= is_totals(row.cells) or 0 < above < row.line - 1
            if is_totals(row.cells) and sum(bool(cell.strip()) for cell in row.cells) < self.named:
                self.note(f"skipped line {row.line}, which is a totals row")
            elif is_apart and not row.fault:
                # It could be data, such as a company named Total, so it is kept where it can be seen.
                kind = "a totals row" if is_totals(row.cells) else "a remark below the table"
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
    return is_remark or is_totals(cells)
