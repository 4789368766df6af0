"""Excel workbooks."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.formats.grid import (
    check_width,
    find_header,
    headers_of,
    title_notes,
    unasked_header,
)
from lateetl_assets.intake.formats.spool import Record
from lateetl_assets.intake.formats.xlsx import Storage, check_size, storage_of
from lateetl_assets.intake.limits import ROWS_ABOVE_HEADER
from lateetl_assets.intake.values.headers import Wanted, header_key
from lateetl_assets.model.base import choices

_DAYS_FROM_1900_TO_1904 = 1462


@dataclass(frozen=True)
class _Sheet:
    cells: CalamineSheet
    storage: Storage

    @property
    def first_column(self) -> int:
        return self.cells.start[1] if self.cells.start else 0

    def rows(self, serials: Sequence[int] = ()) -> Iterator[Record]:
        """`serials` are the columns in which a bare number is a date."""
        if self.cells.start is None:
            return
        check_width(self.cells.width)
        rows: Iterator[list[Any]] = self.cells.iter_rows(preserve_errors=True)
        for line, values in enumerate(rows, 1):
            for place in serials if self.storage.is_1904 else ():
                if isinstance(days := values[place], float):
                    values[place] = days + _DAYS_FROM_1900_TO_1904
            typed = "".join("0" if isinstance(value, str | CellError) else "1" for value in values)
            yield Record(line, self._as_shown(line, list(map(_written, values)), typed), typed)

    def _as_shown(self, line: int, cells: list[str], typed: str) -> list[str]:
        """Put back what Excel shows and calamine drops: a code's leading zeros, and 1900-02-29."""
        digits, sixties = self.storage.digits, self.storage.sixties
        for place, cell in enumerate(cells if digits or sixties else ()):
            if typed[place] == "0":
                continue
            if cell.isdigit() and digits:
                cells[place] = cell.zfill(digits.get((line, self.first_column + place), 0))
            elif cell.startswith("1900-02-28") and (line, self.first_column + place) in sixties:
                cells[place] = cell.replace("-28", "-29")
        return cells


def open_sheet(file: Path, wanted: Wanted, notes: list[str]) -> tuple[tuple[str, ...], Iterator[Record]]:
    """The headers and the rows of the one sheet that has the feed's columns."""
    sheet, header = _chosen(_sheets(file, wanted.feed.source.sheet), wanted)
    headers = headers_of(header, wanted)
    if wanted.feed.source.header:
        header = unasked_header(sheet.rows(), headers)
    above = header.line if header else 0
    notes += title_notes(sheet.rows(), header)
    keys = [header_key(name) for name in headers[: sheet.cells.width]]
    _check_formulas(sheet, keys, above, wanted)
    times = {
        header_key(name)
        for field in wanted.feed.fields
        for name in (field.header, field.fallback_header)
        if name and field.type.is_time
    }
    serials = [place for place, key in enumerate(keys) if key in times]
    return headers, (row for row in sheet.rows(serials) if row.line > above)


def _sheets(file: Path, named: str | None) -> list[_Sheet]:
    try:
        with ExitStack() as stack:
            archive = stack.enter_context(ZipFile(file)) if is_zipfile(file) else None
            if archive:
                check_size(archive)
            book = stack.enter_context(CalamineWorkbook.from_filelike(stack.enter_context(file.open("rb"))))
            stored = {
                name: storage_of(archive, name) if archive else Storage() for name in _names(book, named)
            }
            return [
                _Sheet(book.get_sheet_by_name(name, load_merged_cells=False), stored[name]) for name in stored
            ]
    except (CalamineError, BadZipFile, ParseError, NotImplementedError) as error:
        raise Refusal(
            f"it cannot be read as a workbook ({error}). Save it as .xlsx, with no password"
        ) from None


def _names(book: CalamineWorkbook, named: str | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if named is None and names:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
    if alike := [name for name in names if header_key(name) == header_key(named or "")]:
        return [name for name in alike if name == named] or alike
    raise Refusal(f"it has no sheet named {named!r}. {choices(named, names)}")


def _chosen(sheets: list[_Sheet], wanted: Wanted) -> tuple[_Sheet, Record | None]:
    """The sheet that has the feed's columns, else the one that comes closest, with its header."""
    filled = [sheet for sheet in sheets if sheet.cells.start] or sheets[:1]
    found = [(sheet, find_header(islice(sheet.rows(), ROWS_ABOVE_HEADER + 1), wanted)) for sheet in filled]
    fitting = [
        (sheet, finding)
        for sheet, finding in found
        if wanted.feed.source.header or (finding.header and not wanted.missing(finding.header.cells))
    ]
    if len(fitting) > 1:
        names = ", ".join(repr(sheet.cells.name) for sheet, _ in fitting)
        raise Refusal(f"the sheets {names} could each be meant. Set `sheet` for the source")
    sheet, finding = max(fitting or found, key=lambda pair: pair[1].rank)
    return sheet, finding.header


def _check_formulas(sheet: _Sheet, keys: Sequence[str], above: int, wanted: Wanted) -> None:
    takes_all = wanted.feed.values and wanted.feed.values.takes_other_columns
    for place, key in enumerate(keys):
        line, cell = sheet.storage.uncalculated.get(sheet.first_column + place, (0, ""))
        if line > above and (takes_all or key in wanted.keys):
            raise Refusal(f"its formula in {cell} was never calculated. Open the workbook and save it again")


def _written(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return _number(value)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return value.value if isinstance(value, CellError) else str(value)


def _number(value: float) -> str:
    # Excel shows 15 digits. Where those end in zeros, the rest is the noise of binary arithmetic.
    shown = f"{value:.15g}"
    if abs(value) < 1e15 and float(shown) in (value, float(f"{value:.12g}")):
        return shown
    # It drops a whole number's digits after the 15th, and the exponent shows that they are gone.
    is_cut = abs(value) > 2**53 or (abs(value) >= 1e15 and value % 10 == 0)
    return f"{value:.14e}" if is_cut else repr(value).removesuffix(".0")
