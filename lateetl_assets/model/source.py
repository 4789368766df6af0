"""Where a source's deliveries are, and how they are spelled."""

import re
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, model_validator
from sqlglot import exp

from lateetl_assets.model.base import Duration, Mistake, Names, TimeZone
from lateetl_assets.model.expression import parse_query, parse_table
from lateetl_assets.model.schedule import Window
from lateetl_assets.model.variables import WithPlaces

Format = Literal["csv", "tsv", "excel", "json", "jsonl", "parquet"]

WhenGone = Literal["keep", "remove"]

_DIRECTIVE = r"%-?[dmyHIMSj]|%[aAbBYfgnpzZ%]"
_KEYS_OF_FILES = ("files", "format", "header", "encoding", "delimiter", "escape", "sheet")


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding. Write it like utf-8, utf-16 or cp1252") from None
    return name


def _delimiter(mark: str) -> str:
    mark = "\t" if mark in ("tab", r"\t") else mark
    if len(mark) != 1 or mark in '"\r\n\0' or mark.isalnum():
        raise ValueError(f'{mark!r} cannot separate fields. Give one character, such as ";", or tab')
    return mark


def _pattern(pattern: str) -> str:
    parts = PurePosixPath(pattern).parts
    if not parts or parts[0] == "/" or ".." in parts:
        raise ValueError(f"{pattern!r} is not inside the landing folder. Write it like exports/sales*.csv")
    return "/".join(parts)


def _date_format(spelling: str) -> str:
    if "%" not in spelling or (spelling != "%s" and "%" in re.sub(_DIRECTIVE, "", spelling)):
        raise ValueError(f'{spelling!r} is not a date format. Write it like "%d/%m/%Y" or "%m/%d/%y %H:%M"')
    return spelling


class Source(WithPlaces):
    PLACES = ("files", "table", "asset")

    # Patterns relative to the landing folder. With none, the source has the folder of its name.
    files: Annotated[Names, AfterValidator(lambda patterns: tuple(map(_pattern, patterns)))] = ()
    format: Format | None = None
    header: Names | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    escape: Literal["backslash", "none"] | None = None
    sheet: str | None = None

    table: str | None = None
    query: str | None = None
    cursor: str | None = None
    look_back: int | Duration = 0
    # How often rows behind the cursor are compared with the source. With none, every load does so.
    reconcile: Duration | None = None
    when_gone: WhenGone | None = None
    # The key of the Dagster asset that writes the table or the files, with / between its parts.
    asset: str | None = None

    nulls: Names = ()
    date_format: Annotated[str, AfterValidator(_date_format)] | None = None
    decimal: Literal[".", ","] | None = None
    timezone: TimeZone | None = None

    window: Window | None = None
    enterprise_id: str | None = None
    timestamp: str | None = None

    @property
    def is_files(self) -> bool:
        return self.table is None and self.query is None

    @property
    def tables_read(self) -> set[str]:
        """The names, in lower case and without their schema, of the tables that it reads."""
        if self.is_files:
            return set()
        query = parse_table(self.table) if self.table else parse_query(self.query or "")
        return {table.name.lower() for table in query.find_all(exp.Table)}

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if self.table is not None and self.query is not None:
            raise Mistake("give either table or query", "query")
        for key in _KEYS_OF_FILES:
            if getattr(self, key) and not self.is_files:
                raise Mistake(f"{key} is for files, and this source is in the warehouse", key)
        if self.cursor and self.is_files:
            raise Mistake("cursor is for a table or a query", "cursor")
        for key in ("look_back", "reconcile"):
            if getattr(self, key) and not self.cursor:
                raise Mistake(f"{key} needs a cursor", key)
        if not isinstance(self.look_back, timedelta) and self.look_back < 0:
            raise Mistake("look_back cannot be negative", "look_back")
        return self

    @model_validator(mode="after")
    def _only_reads(self) -> Self:
        for key, parse in (("table", parse_table), ("query", parse_query)):
            try:
                if (text := getattr(self, key)) is not None:
                    parse(text)
            except ValueError as error:
                raise Mistake(str(error), key) from None
        return self
