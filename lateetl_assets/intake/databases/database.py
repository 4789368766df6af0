"""What every database can do. All that one connection reads is from one snapshot.

Rows go from ADBC's Arrow stream straight into DuckDB. ADBC's DB-API layer would import pyarrow and pandas,
which takes as long as a small load.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import duckdb

from lateetl_assets.errors import LateEtlError
from lateetl_assets.intake.batch import SourceColumn
from lateetl_assets.intake.workspace import file_name, is_our_failure, write_scratch
from lateetl_assets.model.address import Address
from lateetl_assets.model.source import Source
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.sql import Sql, numbered, render, select, sql

# What a query calls the source's table or query, which stays in the database's own dialect.
ROWS = "lateetl_rows"
_STREAM = "lateetl_stream"


class DatabaseError(LateEtlError):
    """The driver's message, without the address's secret."""


class Database(ABC):
    # Its driver is adbc_driver_<NAME>.
    NAME: ClassVar[str]
    DIALECT: ClassVar[str]
    BEGIN: ClassVar[tuple[str, ...]]

    def __init__(self, address: Address) -> None:
        try:
            self._adbc, self._arrow, driver = map(
                import_module, ("adbc_driver_manager", "nanoarrow", f"adbc_driver_{self.NAME}")
            )
        except ImportError:
            raise DatabaseError("its driver is missing. Install lateetl[databases]") from None
        self._address = address
        with self._translated_errors(), ExitStack() as opening:
            database = opening.enter_context(driver.connect(self._uri(address.reveal())))
            self._connection = opening.enter_context(self._adbc.AdbcConnection(database))
            self._opened = opening.pop_all()
        try:
            for statement in self.BEGIN:
                self._run(statement)
        except DatabaseError:
            self.close()
            raise

    @abstractmethod
    def columns(self, source: Source) -> list[SourceColumn]:
        """Each with the type that DuckDB will know it by, as far as that can be told beforehand."""

    @abstractmethod
    def has_reached(self, cursor: SourceColumn, start: Any) -> Sql:
        """A test that an index can answer, which passes at least the rows whose cursor is from `start`."""

    @abstractmethod
    def copy(
        self, source: Source, rows: Sql, columns: Sequence[SourceColumn], file: Path, local: Engine
    ) -> tuple[Sql, list[SourceColumn]]:
        """Write some columns of a query over ROWS to a file. Gives its local query and columns."""

    @abstractmethod
    def _uri(self, url: str) -> str: ...

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with self._result(query) as stream:
            return [*self._arrow.ArrayStream(stream).iter_tuples()]

    def close(self) -> None:
        with suppress(self._adbc.Error):
            self._opened.close()

    def _over(self, source: Source, query: Sql) -> str:
        own = f"SELECT * FROM {source.table}" if source.table else (source.query or "").rstrip("; \t\r\n")
        return f"WITH {ROWS} AS NOT MATERIALIZED (\n{own}\n) {render(query, self.DIALECT)}"

    def _fields(self, source: Source) -> list[Any]:
        with self._result(self._over(source, sql("SELECT * FROM $rows LIMIT 0", rows=ROWS))) as stream:
            return [*self._arrow.ArrayStream(stream).read_all().schema.fields]

    def _spill(
        self,
        source: Source,
        rows: Sql,
        sent: Sequence[Sql],
        kept: Mapping[str, Sql],
        file: Path,
        local: Engine,
    ) -> Sql:
        """A batch at a time. The database works out `sent`, which `kept` knows as v_0 and so on."""
        query = select(dict(zip(numbered("v", sent), sent, strict=True)), rows)
        with self._result(self._over(source, query)) as stream:
            local.local.register(_STREAM, stream)
            try:
                local.local.execute(write_scratch(select(kept, _STREAM), file))
            finally:
                local.local.unregister(_STREAM)
        return sql("SELECT * FROM read_parquet($file)", file=file_name(file))

    @contextmanager
    def _result(self, query: str) -> Iterator[Any]:
        """A query that fails must not end the snapshot for the other tables."""
        self._run("SAVEPOINT lateetl")
        try:
            with self._statement(query) as statement:
                yield statement.execute_query()[0]
        except DatabaseError:
            with suppress(DatabaseError):
                self._run("ROLLBACK TO lateetl")
            raise

    def _run(self, command: str) -> None:
        with self._statement(command) as statement:
            statement.execute_update()

    @contextmanager
    def _statement(self, command: str) -> Iterator[Any]:
        with self._translated_errors(), self._adbc.AdbcStatement(self._connection) as statement:
            statement.set_sql_query(command)
            yield statement

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except (self._adbc.Error, RuntimeError, duckdb.Error, OSError) as error:
            if is_our_failure(error):
                raise
            cause = self._address.scrub(error).partition("\nLINE ")[0].partition("Query was:")[0]
            # The driver's own error may quote the secret, so it is left out of the traceback.
            raise DatabaseError(" ".join(cause.rpartition("get_next failed(): ")[2].split())) from None
