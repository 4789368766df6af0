"""What every database can do. All that one connection reads is from one snapshot."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from lateetl_assets.errors import LateEtlError
from lateetl_assets.intake.batch import SourceColumn
from lateetl_assets.intake.workspace import file_name
from lateetl_assets.model.address import Address
from lateetl_assets.model.source import Source
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.sql import Sql, numbered, render, sql

# What a query calls the source's table or query, which stays in the database's own dialect.
ROWS = "lateetl_rows"


class DatabaseError(LateEtlError):
    """The driver's message, without the address's secret."""


class Database(ABC):
    # Its driver is adbc_driver_<NAME>.
    NAME: ClassVar[str]
    DIALECT: ClassVar[str]
    BEGIN: ClassVar[tuple[str, ...]]

    def __init__(self, address: Address) -> None:
        try:
            self._driver = import_module(f"adbc_driver_{self.NAME}.dbapi")
        except ImportError:
            raise DatabaseError("its driver is missing. Install lateetl[databases]") from None
        self._address = address
        with self._translated_errors():
            self._connection = self._driver.connect(self._uri(address.reveal()), autocommit=True)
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
        with self._result(query) as cursor:
            return [*cursor.fetchall()]

    def close(self) -> None:
        with suppress(self._driver.Error):
            self._connection.close()

    def _over(self, source: Source, query: Sql) -> str:
        own = f"SELECT * FROM {source.table}" if source.table else (source.query or "").rstrip("; \t\r\n")
        return f"WITH {ROWS} AS NOT MATERIALIZED (\n{own}\n) {render(query, self.DIALECT)}"

    def _schema(self, source: Source) -> Any:
        with self._result(self._over(source, sql("SELECT * FROM $rows LIMIT 0", rows=ROWS))) as cursor:
            return cursor.fetch_arrow_table().schema

    def _spill(self, source: Source, rows: Sql, values: Sequence[Sql], file: Path) -> Sql:
        """A batch at a time, so that memory does not grow with the table. The columns are v_0 and so on."""
        import pyarrow.parquet as pq

        selected = "SELECT $value AS $name FROM $rows AS source"
        query = sql(selected, value=values, name=numbered("v", values), rows=rows)
        with self._result(self._over(source, query)) as cursor:
            batches = cursor.fetch_record_batch()
            with pq.ParquetWriter(file, batches.schema, use_dictionary=False, store_schema=False) as writer:
                for batch in batches:
                    writer.write(batch)
        return sql("SELECT * FROM read_parquet($file)", file=file_name(file))

    @contextmanager
    def _result(self, query: str) -> Iterator[Any]:
        """A query that fails must not end the snapshot for the other tables."""
        self._run("SAVEPOINT lateetl")
        try:
            with self._translated_errors(), self._connection.cursor() as cursor:
                cursor.execute(query)
                yield cursor
        except DatabaseError:
            with suppress(DatabaseError):
                self._run("ROLLBACK TO lateetl")
            raise

    def _run(self, statement: str) -> None:
        with self._translated_errors(), self._connection.cursor() as cursor:
            cursor.adbc_statement.set_sql_query(statement)
            cursor.adbc_statement.execute_update()

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        from pyarrow import ArrowException

        try:
            yield
        except (self._driver.Error, ArrowException, OSError) as error:
            cause = self._address.scrub(error).partition("\nLINE ")[0].partition("Query was:")[0]
            # The driver's own error may quote the secret, so it is left out of the traceback.
            raise DatabaseError(" ".join(cause.split())) from None
