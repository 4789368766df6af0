"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.headers import Wanted, header_key
from lateetl_assets.intake.limits import ROWS_ABOVE_HEADER
from lateetl_assets.intake.readers.grid import check_width, find_header, headers_of
from lateetl_assets.intake.readers.spool import Record
from lateetl_assets.model.base import choices


def open_sheet(file: Path, wanted: Wanted) -> tuple[tuple[str, ...], Iterator[Record]]:
    """The headers and the rows of the one sheet that has the feed's columns."""
    try:
        with file.open("rb") as bytes_, CalamineWorkbook.from_filelike(bytes_) as book:
            sheets = [book.get_sheet_by_name(name) for name in _candidates(book, wanted.feed.source.sheet)]
    except CalamineError as error:
        raise Refusal(f"it cannot be read as a workbook ({error}). Save it again as .xlsx") from None
    sheets = [sheet for sheet in sheets if sheet.start] or sheets[:1]
    found = [(*find_header(islice(_rows(sheet), ROWS_ABOVE_HEADER + 1), wanted), sheet) for sheet in sheets]
    has_no_header = bool(wanted.feed.source.header)
    fitting = [s.name for _, row, s in found if has_no_header or (row and not wanted.missing(row.cells))]
    if len(fitting) > 1:
        raise Refusal(
            f"the sheets {', '.join(map(repr, fitting))} could each be meant. Set `sheet` for the source"
        )
    _, header, sheet = max(found, key=lambda finding: (finding[2].name in fitting, finding[0][0]))
    above = header.line if header and not has_no_header else 0
    return headers_of(header, wanted), (row for row in _rows(sheet) if row.line > above)


def _candidates(book: CalamineWorkbook, named: str | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if named is None and names:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
    if alike := [name for name in names if header_key(name) == header_key(named or "")]:
        return [name for name in alike if name == named] or alike
    raise Refusal(f"it has no sheet named {named!r}. {choices(named, names)}")


def _rows(sheet: CalamineSheet) -> Iterator[Record]:
    if sheet.start is None:
        return
    check_width(sheet.width)
    for number, values in enumerate(sheet.iter_rows(), 1):
        typed = "".join("0" if isinstance(value, str) else "1" for value in values)
        yield Record(number, [_written(value) for value in values], typed)


def _written(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        # Excel shows 15 digits. Where those end in zeros, the rest is the noise of binary arithmetic.
        shown = f"{value:.15g}"
        return shown if float(shown) in (value, float(f"{value:.12g}")) and abs(value) < 1e15 else repr(value)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)
