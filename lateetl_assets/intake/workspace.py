"""The scratch files and temporary tables of one staging, on the local DuckDB."""

import glob
import logging
from contextlib import ExitStack
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import duckdb
from sqlglot import exp

from lateetl_assets.warehouse.scratch import ScratchFolder
from lateetl_assets.warehouse.sql import Sql, render, sql, template_text, text

log = logging.getLogger(__name__)

# Rows from more input than this go to disk, so that memory does not grow with the file.
LARGE = 8 << 20

_serials = count(1)


class Workspace(ExitStack):
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        super().__init__()
        self.connection = connection
        self._macros: set[str] = set()

    def rows(self, query: Sql) -> list[tuple[Any, ...]]:
        return self._execute(render(query))

    def types(self, query: Sql) -> list[tuple[str, str]]:
        return [(name, sql_type) for name, sql_type, *_ in self._execute(f"DESCRIBE {render(query)}")]

    def define(self, macros: str) -> None:
        """Make a file's macros callable. Clean input needs none, and so does not pay for them."""
        if macros not in self._macros:
            self._macros.add(macros)
            self.connection.execute(template_text(f"intake/{macros}"))

    def new_file(self, suffix: str) -> Path:
        return self._folder / f"{next(_serials)}{suffix}"

    def table(self, query: Sql) -> Sql:
        return self._create("TABLE", query)

    def view(self, query: Sql) -> Sql:
        return self._create("VIEW", query)

    def spill(self, query: Sql) -> Path:
        """Write a result, in its order, as Parquet."""
        file = self.new_file(".parquet")
        self._execute(write_scratch(query, file))
        return file

    def keep(self, query: Sql, *, is_large: bool) -> Sql:
        if not is_large:
            return self.table(query)
        return self.view(sql("SELECT * FROM read_parquet($file)", file=file_name(self.spill(query))))

    @cached_property
    def _folder(self) -> Path:
        return self.enter_context(ScratchFolder())

    def _create(self, kind: str, query: Sql) -> Sql:
        name = f"intake_{next(_serials)}"
        self._execute(f"CREATE TEMPORARY {kind} {name} AS {render(query)}")
        self.callback(self._execute, f"DROP {kind} IF EXISTS {name}")
        return exp.table_(name)

    def _execute(self, statement: str) -> list[tuple[Any, ...]]:
        log.debug("%s", statement)
        return self.connection.execute(statement).fetchall()


def write_scratch(query: Sql, file: Path) -> str:
    """Dictionaries take longer to build than they save in a file that is read a few times."""
    return f"COPY ({render(query)}) TO {render(text(str(file)))} (FORMAT parquet, DICTIONARY_SIZE_LIMIT 0)"


def file_name(file: Path) -> Sql:
    """DuckDB would take `report[1].csv` for a pattern."""
    return text(glob.escape(str(file)))


def is_our_failure(error: Exception) -> bool:
    """Whether the machine or the database is at fault, and not the delivery."""
    ours = duckdb.OutOfMemoryException | duckdb.InterruptException | duckdb.FatalException
    return isinstance(error, ours) or any(
        sign in str(error) for sign in ("No space left", "Query interrupted")
    )
