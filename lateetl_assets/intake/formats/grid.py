"""The table inside a grid of cells: below any titles, and above any totals."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile

from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.formats.spool import Record, Regular
from lateetl_assets.intake.limits import MAX_COLUMNS, ROWS_ABOVE_HEADER, check_width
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


class Table:
    """Finds the header, and turns the rows below it into records of its width."""

    def __init__(self, rows: Iterable[Record], wanted: Wanted, given: Sequence[str] | None = None) -> None:
        """The header is the first row to name the most wanted columns, or else the first of the widest.

        `given` stands in for a header, though the file may have that one after all.
        """
        first = header = None
        # How many columns the header names, and its width. Of several readings of a file, the highest wins.
        self.rank = (0, 0)
        for row in islice(
            (row for row in rows if width_of(row.cells)), 1 if given else ROWS_ABOVE_HEADER + 1
        ):
            first, rank = first or row, (wanted.score(row.cells), width_of(row.cells))
            if rank[0] > self.rank[0] or (not self.rank[0] and rank > self.rank):
                header, self.rank = row, rank
            if rank[0] == len(wanted.keys) > 0:
                break
        cells = given or (header.cells if header else ())
        self.headers = tuple(cell.strip().strip("\ufeff") for cell in cells[:MAX_COLUMNS])
        self._wanted, self._named = wanted, width_of(cells)
        self.lines_above = header.last_line if header and (not given or self._is_header(header.cells)) else 0
        self.notes: list[str] = []
        if header and header is not first:
            self.notes.append(f"skipped the titles above the header on line {header.line}")

    def records(self, rows: Iterable[Record | Regular], delimiter: str = ",") -> Iterator[Record | Regular]:
        if not self.headers:
            raise Refusal("it is empty. A file with no rows still needs its header")
        check_width(self._named)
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
        footer = takewhile(_may_be_footer, rows[::-1][:FOOTER_ROWS] if self._named > 1 else ())
        start, is_apart = len(rows) - len([*footer]), False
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


def _may_be_footer(row: Record) -> bool:
    filled = [cell.strip() for cell in row.cells if cell.strip()]
    is_remark = len(filled) == 1 and (" " in filled[0] or bool(_TOTAL.fullmatch(filled[0])))
    return is_remark or _is_totals(row.cells)
