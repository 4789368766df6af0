"""A connection through ADBC, whose errors never show the address's secret.

ADBC's DB-API layer would import pyarrow and pandas, which takes as long as a small load.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import Any, ClassVar

import duckdb

from lateetl_assets.errors import LateEtlError
from lateetl_assets.intake.workspace import is_our_failure
from lateetl_assets.model.address import Address


class DatabaseError(LateEtlError):
    """The driver's message, without the address's secret."""

    def __init__(self, message: str, sqlstate: str | None = None) -> None:
        super().__init__(message)
        self.sqlstate = sqlstate


class Connection:
    # Its driver is adbc_driver_<NAME>.
    NAME: ClassVar[str]
    # The driver's options for a query.
    READING: ClassVar[tuple[tuple[str, str], ...]] = ()

    def __init__(self, address: Address, uri: str) -> None:
        try:
            self._adbc, self._arrow, driver = map(
                import_module, ("adbc_driver_manager", "nanoarrow", f"adbc_driver_{self.NAME}")
            )
        except ImportError:
            raise DatabaseError("its driver is missing. Install lateetl[databases]") from None
        self._address = address
        with self._translated_errors(), ExitStack() as opening:
            database = opening.enter_context(driver.connect(uri))
            self._connection = opening.enter_context(self._adbc.AdbcConnection(database))
            self._opened = opening.pop_all()

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with self._result(query) as stream:
            return [*self._arrow.ArrayStream(stream).iter_tuples()]

    def close(self) -> None:
        with suppress(self._adbc.Error):
            self._opened.close()

    @contextmanager
    def _result(self, query: str) -> Iterator[Any]:
        with self._statement() as statement:
            statement.set_options(**dict(self.READING))
            statement.set_sql_query(query)
            yield statement.execute_query()[0]

    def _run(self, command: str) -> int:
        with self._statement(command) as statement:
            statement.set_sql_query(command)
            return int(statement.execute_update())

    @contextmanager
    def _statement(self, command: str = "") -> Iterator[Any]:
        with self._translated_errors(command), self._adbc.AdbcStatement(self._connection) as statement:
            yield statement

    @contextmanager
    def _translated_errors(self, command: str = "") -> Iterator[None]:
        """The driver quotes a whole command, however long, before it gives the cause."""
        try:
            yield
        except (self._adbc.Error, RuntimeError, duckdb.Error, OSError) as error:
            if is_our_failure(error):
                raise
            said = str(error).rpartition(f"query '{command}': ")[2]
            cause = self._address.scrub(said).partition("\nLINE ")[0].partition("Query was:")[0]
            message = " ".join(cause.rpartition("get_next failed(): ")[2].split())
            # The driver's own error may quote the secret, so it is left out of the traceback.
            raise DatabaseError(message, getattr(error, "sqlstate", None)) from None
