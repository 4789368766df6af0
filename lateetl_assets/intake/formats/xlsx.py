"""What calamine does not tell of an .xlsx file: its size unpacked, and how its cells are stored."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from posixpath import basename
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.limits import MAX_CELLS, MAX_IN_MEMORY

_FORMULA = rb"<(?:\w+:)?f\b(?:[^<>]*/>|[^<]*</(?:\w+:)?f>)\s*"
_NO_RESULT = rb"(?:<(?:\w+:)?v\s*/>|<(?:\w+:)?v></(?:\w+:)?v>)?\s*</"
_SIXTY = rb"<(?:\w+:)?v>60[.<]"
# A cell that has content: its attributes, then a formula with no stored result, or else a value of 60.
_CELL = re.compile(
    rb"<(?:\w+:)?c\s([^<>]*[^<>/])>\s*(?=<[^/])(?:(%s%s)|(?:%s)?(%s))?"
    % (_FORMULA, _NO_RESULT, _FORMULA, _SIXTY)
)
_PLACE = re.compile(rb"""\br=["']([A-Z]{1,3})(\d{1,9})""")
_STYLE = re.compile(rb"""\bs=["'](\d{1,9})""")
_CHUNK = 1 << 22
_LARGEST_INDEX = 32 << 20


@dataclass
class Storage:
    """Cells are placed by row from 1, and by column from 0."""

    is_1904: bool = False
    # A number formatted as 00000 is a code, and shows the zeros that a CSV file would have.
    digits: dict[tuple[int, int], int] = field(default_factory=dict)
    # By column, the last formula that the program which wrote it left uncalculated, such as D7.
    uncalculated: dict[int, tuple[int, str]] = field(default_factory=dict)
    # Excel shows day 60 as 1900-02-29, which never was. Calamine gives the 28th for it, as for day 59.
    sixties: set[tuple[int, int]] = field(default_factory=set)


def check_size(book: ZipFile) -> None:
    if sum(part.file_size for part in book.infolist()) > MAX_IN_MEMORY:
        raise Refusal(
            f"it unpacks to over {MAX_IN_MEMORY >> 20} MB, the limit for a workbook. Save it as CSV"
        )


def storage_of(book: ZipFile, sheet: str) -> Storage:
    properties = _elements(book, "workbook.xml", "workbookPr")
    storage = Storage(is_1904=any(element.get("date1904") in ("1", "true") for element in properties))
    padded = _padded_styles(book)
    rows = columns = 0
    for attributes, bare_formula, sixty in _cells(book, sheet):
        if place := _PLACE.search(attributes):
            row, column = int(place[2]), _column_number(place[1])
            rows, columns = max(rows, row), max(columns, column + 1)
            if padded and (style := _STYLE.search(attributes)) and int(style[1]) in padded:
                storage.digits[row, column] = padded[int(style[1])]
            if bare_formula and b't="str"' not in attributes:
                storage.uncalculated[column] = row, (place[1] + place[2]).decode()
            if sixty:
                storage.sixties.add((row, column))
    # Calamine holds every cell up to the furthest one, empty or not.
    if rows * columns > MAX_CELLS:
        extent = f"{rows:,} rows by {columns:,} columns, and the limit is {MAX_CELLS:,} cells"
        raise Refusal(f"its sheet {sheet!r} spans {extent}. Clear any stray cell, or save it as CSV")
    return storage


def _cells(book: ZipFile, sheet: str) -> Iterator[tuple[bytes, bytes, bytes]]:
    links = [element for element in _elements(book, "workbook.xml", "sheet") if element.get("name") == sheet]
    ids = {value for link in links for key, value in link.items() if key.endswith("}id")}
    relations = _elements(book, "workbook.xml.rels", "Relationship")
    for name in _parts(book, *(basename(r.get("Target", "")) for r in relations if r.get("Id") in ids)):
        with book.open(name) as xml:
            rest = b""
            while chunk := xml.read(_CHUNK):
                whole, end, rest = (rest[-_CHUNK:] + chunk).rpartition(b"c>")
                yield from _CELL.findall(whole + end)


def _padded_styles(book: ZipFile) -> dict[int, int]:
    codes = {
        code.get("numFmtId"): code.get("formatCode", "") for code in _elements(book, "styles.xml", "numFmt")
    }
    styles = [style for listed in _elements(book, "styles.xml", "cellXfs") for style in listed]
    formats = (codes.get(style.get("numFmtId"), "") for style in styles)
    return {number: len(code) for number, code in enumerate(formats) if re.fullmatch("0{2,40}", code)}


def _elements(book: ZipFile, file_name: str, tag: str) -> list[Element]:
    names = _parts(book, file_name)
    if any(book.getinfo(name).file_size > _LARGEST_INDEX for name in names):
        raise Refusal(
            f"its {file_name} is over {_LARGEST_INDEX >> 20} MB, which is the limit. Save it as CSV"
        )
    return [element for name in names for element in fromstring(book.read(name)).iterfind(f".//{{*}}{tag}")]


def _parts(book: ZipFile, *file_names: str) -> list[str]:
    wanted = {name.lower() for name in file_names}
    return [name for name in book.namelist() if basename(name.replace("\\", "/")).lower() in wanted]


@cache
def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1
