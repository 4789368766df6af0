"""The table inside a grid of cells: below any titles, and above any totals."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.formats.spool import Record, Regular
from lateetl_assets.intake.limits import MAX_COLUMNS, check_width
from lateetl_assets.intake.values.headers import Wanted, header_key

FOOTER_ROWS = 5
_TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|sum|summe|gesamt(summe|ergebnis)?|totaa?le?s?|totaux"
    r"|итого|合計|合计)( (g[eé]n[eé]ral|all|\(.*\)))? ?:?",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"[-+(]?[$€£¥₹]? ?[-\d.,'\s]*[$€£¥₹%]?\)?")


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


class Table:
    """Turns the rows below a header into records of the header's width."""

    def __init__(
        self, top: Iterable[Record], header: Record | None, wanted: Wanted, named: Sequence[str] = ()
    ) -> None:
        """`named` stands in for a header, though the file may have that one after all."""
        first = next((row for row in top if width_of(row.cells)), None)
        if not (named or header):
            raise Refusal("it is empty. A file with no rows still needs its header")
        cells = header.cells if header and not named else named
        check_width(width_of(cells))
        self.headers = tuple(cell.strip().strip("\ufeff") for cell in cells[:MAX_COLUMNS])
        self._wanted, self._named = wanted, width_of(self.headers)
        if named:
            header = first if first and self._is_header(first.cells) else None
        self.lines_above = header.last_line if header else 0
        has_titles = header and first and first.line < header.line
        self.notes = (
            [f"skipped the titles above the header on line {header.line}"] if header and has_titles else []
        )

    def records(self, rows: Iterable[Record | Regular], delimiter: str = ",") -> Iterator[Record | Regular]:
        last: deque[Record] = deque()
        for row in rows:
            if isinstance(row, Regular):
                yield from (self._fitted(last.popleft(), delimiter) for _ in range(len(last)))
                yield row
            elif row.fault or self._is_data(row):
                last.append(row)
                if len(last) > FOOTER_ROWS + 1:
                    yield self._fitted(last.popleft(), delimiter)
        yield from (self._fitted(row, delimiter) for row in self._without_footer(list(last)))

    def _is_data(self, row: Record) -> bool:
        first = row.cells[0] if row.cells else ""
        if first.lstrip("\ufeff") == self.headers[0] and self._named > 1 and self._is_header(row.cells):
            self.notes.append(f"skipped line {row.line}, which repeats the header")
            return False
        return bool(first.strip() or width_of(row.cells))

    def _is_header(self, cells: Sequence[str]) -> bool:
        found = [header_key(cell.strip()) for cell in cells[: width_of(cells)]]
        return found == [*map(header_key, self.headers[: self._named])]

    def _without_footer(self, rows: list[Record]) -> Iterator[Record]:
        """A footer is totals, and lone remarks that an empty row or the totals set apart."""
        start, is_apart = len(rows), False
        while (
            start > max(len(rows) - FOOTER_ROWS, 0)
            and self._named > 1
            and _may_be_footer(rows[start - 1].cells)
        ):
            start -= 1
        yield from rows[:start]
        for place, row in enumerate(rows[start:], start):
            is_totals = _is_totals(row.cells)
            is_apart |= is_totals or (place > 0 and rows[place - 1].last_line < row.line - 1)
            if is_totals and not self._could_load(row.cells):
                self.notes.append(f"skipped line {row.line}, which is a totals row")
            elif is_apart and not row.fault:
                # It could be data, such as a company named Total, so it is kept where it can be seen.
                kind = "a totals row" if is_totals else "a remark below the table"
                yield row._replace(fault=f"the row looks like {kind}")
            else:
                yield row

    def _could_load(self, cells: Sequence[str]) -> bool:
        """Not if it lacks a value that every row must have, or has its label among numbers or dates."""
        given = {header_key(header): cell.strip() for header, cell in zip(self.headers, cells, strict=False)}
        for field in self._wanted.feed.fields:
            cell = next((given[key] for key in map(header_key, field.headers) if key in given), None)
            is_needed = field.when_empty == "reject" and field.default is None and not field.fallback_header
            if (cell == "" and is_needed) or (field.type.kind != "text" and _TOTAL.fullmatch(cell or "")):
                return False
        return True

    def _fitted(self, row: Record, delimiter: str) -> Record:
        count, width, fault = len(row.cells), len(self.headers), row.fault
        if count == width and not fault:
            return row
        if not fault and (count < self._named or width_of(row.cells) > width):
            fault = f"the row has {count} field{'s' * (count != 1)}, and the header has {self._named}"
        cells = [*row.cells[:width], *[""] * (width - count)]
        return Record(row.line, cells, row.typed, fault, row.text or delimiter.join(row.cells))


def _is_totals(cells: Sequence[str]) -> bool:
    label, *figures = [cell.strip() for cell in cells if cell.strip()] or [""]
    return bool(figures and _TOTAL.fullmatch(label) and all(map(_FIGURE.fullmatch, figures)))


def _may_be_footer(cells: Sequence[str]) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    is_remark = len(filled) == 1 and (" " in filled[0] or bool(_TOTAL.fullmatch(filled[0])))
    return is_remark or _is_totals(cells)
