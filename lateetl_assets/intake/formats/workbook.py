"""Excel workbooks. Calamine reads the values, and openpyxl what calamine drops: formats and formulas."""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, time
from io import BytesIO
from itertools import islice
from typing import IO, Any
from zipfile import BadZipFile, ZipFile, is_zipfile

import python_calamine as calamine
from openpyxl import load_workbook
from openpyxl.utils.datetime import MAC_EPOCH
from python_calamine import CalamineSheet

from lateetl_assets.intake.batch import File, Refusal
from lateetl_assets.intake.formats.grid import Table
from lateetl_assets.intake.formats.spool import Record, Shape, Spool
from lateetl_assets.intake.limits import MAX_CELLS, MAX_IN_MEMORY, check_width
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.values.headers import Wanted, header_key
from lateetl_assets.model.base import choices

_DAYS_FROM_1900_TO_1904 = 1462


def spool_sheet(staging: Staging, spool: Spool, file: File) -> None:
    wanted = staging.wanted
    try:
        with warnings.catch_warnings(action="ignore"), file.local.open("rb") as content:
            styled = _styled(content)
            with calamine.CalamineWorkbook.from_filelike(BytesIO(file.local.read_bytes())) as book:
                names = _names(book, wanted.feed.source.sheet)
                _check_extents(styled[name] for name in names if name in styled)
                sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
            sheet, table = _chosen(sheets, wanted)
            shown = _as_shown(styled[sheet.name], sheet, table, wanted) if sheet.name in styled else {}
    except (calamine.CalamineError, BadZipFile, NotImplementedError) as error:
        raise Refusal(
            f"it cannot be read as a workbook ({error}). Save it as .xlsx, with no password"
        ) from None
    body = table.records(row for row in _records(sheet, shown) if row.line > table.lines_above)
    # A workbook's text may have either decimal mark, like that of a tab-separated file.
    spool.add(file.key, file.path, Shape(table.headers, delimiter="\t"), body)
    staging.notes[file.key] += table.notes


def _styled(content: IO[bytes]) -> Any:
    """The sheets by name, as openpyxl has them. It opens no .xls file, nor one with unusual styles."""
    if is_zipfile(content) and sum(part.file_size for part in ZipFile(content).infolist()) > MAX_IN_MEMORY:
        raise Refusal(f"it unpacks to over {MAX_IN_MEMORY >> 20} MB, which is the limit. Save it as CSV")
    with suppress(Exception):
        return load_workbook(content, read_only=True, keep_links=False)
    return {}


def _check_extents(sheets: Iterable[Any]) -> None:
    """Calamine holds every cell up to the furthest. The extent that a sheet states counts empty ones too."""
    for sheet in (sheet for sheet in sheets if (sheet.max_row or 0) * (sheet.max_column or 0) > MAX_CELLS):
        sheet.reset_dimensions()
        width = 0
        with suppress(SyntaxError, ValueError, LookupError):
            for line, row in enumerate(sheet.iter_rows(values_only=True), 1):
                if any(row) and (width := max(width, len(row))) * line > MAX_CELLS:
                    span = f"{line:,} rows by {width:,} columns, and the limit is {MAX_CELLS:,} cells"
                    raise Refusal(f"its sheet {sheet.title!r} spans {span}. Clear any stray cell")


def _names(book: calamine.CalamineWorkbook, named: str | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if named is None and names:
        return [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible] or names
    if alike := [name for name in names if header_key(name) == header_key(named or "")]:
        return [name for name in alike if name == named] or alike
    raise Refusal(f"it has no sheet named {named!r}. {choices(named, names)}")


def _chosen(sheets: list[CalamineSheet], wanted: Wanted) -> tuple[CalamineSheet, Table]:
    """The sheet that has the feed's columns, else the one that comes closest."""
    filled = [sheet for sheet in sheets if sheet.start] or sheets[:1]
    found = [(sheet, Table(_records(sheet), wanted, wanted.feed.source.header)) for sheet in filled]
    fewest = min(len(wanted.missing(table.headers)) for _, table in found)
    fitting = [(sheet, table) for sheet, table in found if len(wanted.missing(table.headers)) == fewest]
    if len(fitting) > 1 and fewest < max(len(wanted.required), 1):
        names = ", ".join(repr(sheet.name) for sheet, _ in fitting)
        raise Refusal(f"the sheets {names} could each be meant. Set `sheet` for the source")
    return max(fitting, key=lambda pair: pair[1].rank)


def _values(sheet: CalamineSheet) -> Iterator[list[Any]]:
    check_width(sheet.width)
    return sheet.iter_rows(preserve_errors=True, empty_as_none=True) if sheet.start else iter(())


def _records(sheet: CalamineSheet, shown: Mapping[int, Mapping[int, str]] = {}) -> Iterator[Record]:
    for line, values in enumerate(_values(sheet), 1):
        if values.count(None) < len(values):
            cells = [shown.get(line, {}).get(place) or _written(value) for place, value in enumerate(values)]
            typed = ("0" if isinstance(value, str | calamine.CellError | None) else "1" for value in values)
            yield Record(line, cells, "".join(typed))


def _as_shown(styled: Any, sheet: CalamineSheet, table: Table, wanted: Wanted) -> dict[int, dict[int, str]]:
    """By line and place, the cells that Excel shows otherwise than calamine reads them."""
    fields = [field for field in wanted.feed.fields if field.type.is_time]
    times = {header_key(name) for each in fields for name in (*each.headers, each.fallback_header) if name}
    keys = [header_key(header) for header in table.headers]
    takes_all = wanted.feed.values and wanted.feed.values.takes_other_columns
    shown: dict[int, dict[int, str]] = {}
    uncalculated = None
    # Counted from 1904, day 60 can be told from day 59.
    is_1904, styled.parent.epoch = styled.parent.epoch == MAC_EPOCH, MAC_EPOCH
    left = sheet.start[1] if sheet.start else 0
    # Calamine has read the values, so a cell that openpyxl trips over refuses nothing.
    with suppress(Exception):
        cells = styled.iter_rows(1, sheet.total_height + 1, left + 1, left + sheet.width)
        rows = enumerate(zip(cells, _values(sheet), strict=False), 1)
        for line, (row, values) in islice(rows, table.lines_above, None):
            for place, (key, cell, value) in enumerate(zip(keys, row, values, strict=False)):
                if value is None and cell.data_type == "f" and (takes_all or key in wanted.keys):
                    uncalculated = cell.coordinate
                elif isinstance(value, float) and is_1904 and key in times:
                    shown.setdefault(line, {})[place] = _written(value + _DAYS_FROM_1900_TO_1904)
                elif isinstance(value, float) and re.fullmatch("0{2,40}", cell.number_format):
                    shown.setdefault(line, {})[place] = _written(value).zfill(len(cell.number_format))
                elif cell.data_type == "d" and not is_1904 and str(cell.value).startswith("1904-03-01"):
                    shown.setdefault(line, {})[place] = _written(value).replace("02-28", "02-29")
    if uncalculated:
        raise Refusal(f"its formula in {uncalculated} was never calculated. Open it and save it again")
    return shown


def _written(value: object) -> str:
    if isinstance(value, str | None):
        return value or ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return _number(value)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return value.value if isinstance(value, calamine.CellError) else str(value)


def _number(value: float) -> str:
    # Excel shows 15 digits. Where those end in zeros, the rest is the noise of binary arithmetic.
    shown = f"{value:.15g}"
    if abs(value) < 1e15 and float(shown) in (value, float(f"{value:.12g}")):
        return shown
    # It drops a whole number's digits after the 15th, and the exponent shows that they are gone.
    is_cut = abs(value) > 2**53 or (abs(value) >= 1e15 and value % 10 == 0)
    return f"{value:.14e}" if is_cut else repr(value).removesuffix(".0")
