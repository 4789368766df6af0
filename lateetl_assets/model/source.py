"""Where a source's deliveries are, and how they are spelled."""

import re
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    model_serializer,
    model_validator,
)
from sqlglot import exp

from lateetl_assets.model.address import Address, usable
from lateetl_assets.model.base import Duration, Mistake, Names, TimeZone
from lateetl_assets.model.expression import parse_query, parse_table
from lateetl_assets.model.schedule import Window
from lateetl_assets.model.variables import Variables, WithPlaces

Format = Literal["csv", "tsv", "excel", "json", "jsonl", "parquet", "debezium"]

WhenGone = Literal["keep", "remove"]

SQLITE = "sqlite:///"
POSTGRESQL = ("postgresql://", "postgres://")
# What is stored in place of a url, so that its secret is not, and the database may move.
_SOME_DATABASE = "database://"

_DIRECTIVE = r"%-?[dmyHIMSj]|%[aAbBYfgnpzZ%]"
_NAME = r'([\w$]+|("[^"\0]*")+)'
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


def database_address(url: str, folder: Path) -> Address:
    """A SQLite file is relative to `folder`. A wrong url is not shown, since any part may be its secret."""
    if url.startswith(SQLITE):
        return Address(f"{SQLITE}{folder.absolute() / Path(usable(url.removeprefix(SQLITE))).expanduser()}")
    if not url.startswith((*POSTGRESQL, _SOME_DATABASE)) or not url.isprintable() or " " in url:
        raise ValueError("a database's url starts with postgresql:// and has no spaces, or with sqlite:///")
    return Address(url)


def _check_name(table: str) -> None:
    if not re.fullmatch(rf"{_NAME}(\.{_NAME})*", table):
        raise ValueError(f'{table!r} is not a table\'s name. Write it like public.orders or "Order Lines"')


def _url(url: str, info: ValidationInfo) -> Address:
    return database_address(url, info.context.folder if isinstance(info.context, Variables) else Path())


class Source(WithPlaces):
    PLACES = ("files", "url", "table", "asset")

    # Patterns relative to the landing folder. With none, the source has the folder of its name.
    files: Annotated[Names, AfterValidator(lambda patterns: tuple(map(_pattern, patterns)))] = ()
    format: Format | None = None
    header: Names | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    escape: Literal["backslash", "none"] | None = None
    sheet: str | None = None

    # The database that has the table or runs the query. With none, that is the warehouse.
    url: Annotated[str, AfterValidator(_url)] | None = None
    table: str | None = None
    query: str | None = None
    cursor: str | None = None
    look_back: int | Duration = 0
    # How often rows behind the cursor are compared with the source.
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
    def reconcile_every(self) -> timedelta | None:
        """None for every load."""
        return timedelta(days=1) if self.url and self.reconcile is None else self.reconcile

    @property
    def tables_read(self) -> set[str]:
        """The names, in lower case and without their schema, of the warehouse's tables that it reads."""
        if self.is_files or self.url:
            return set()
        query = parse_table(self.table) if self.table else parse_query(self.query or "")
        return {table.name.lower() for table in query.find_all(exp.Table)}

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if self.table is not None and self.query is not None:
            raise Mistake("give either table or query", "query")
        if self.url and self.is_files:
            raise Mistake("url needs a table or a query", "url")
        for key in _KEYS_OF_FILES:
            if getattr(self, key) and not self.is_files:
                raise Mistake(f"{key} is for files, and this source is a table or a query", key)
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
        """A database reads its own dialect, and itself refuses to write."""
        parsers: dict[str, Callable[[str], object]]
        parsers = {"table": _check_name} if self.url else {"table": parse_table, "query": parse_query}
        for key, parse in parsers.items():
            try:
                if (text := getattr(self, key)) is not None:
                    parse(text)
            except ValueError as error:
                raise Mistake(str(error), key) from None
        return self

    @model_serializer(mode="wrap")
    def _as_written(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        written = {key: self._written.get(key, value) for key, value in dump(self).items()}
        return written | {"url": _SOME_DATABASE} if written.get("url") else written
