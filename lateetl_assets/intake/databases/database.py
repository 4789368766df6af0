"""What every database can do. All that one connection reads is from one snapshot.

Rows go from ADBC's Arrow stream straight into DuckDB.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

from lateetl_assets.intake.batch import SourceColumn
from lateetl_assets.intake.databases.connection import Connection, DatabaseError
from lateetl_assets.intake.workspace import file_name, write_scratch
from lateetl_assets.model.address import Address
from lateetl_assets.model.source import Source
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.sql import Sql, numbered, render, select, sql

# What a query calls the source's table or query, which stays in the database's own dialect.
ROWS = "lateetl_rows"
_STREAM = "lateetl_stream"


class Database(Connection, ABC):
    DIALECT: ClassVar[str]
    BEGIN: ClassVar[tuple[str, ...]]

    def __init__(self, address: Address) -> None:
        super().__init__(address, self._uri(address.reveal()))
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
            with super()._result(query) as stream:
                yield stream
        except DatabaseError:
            with suppress(DatabaseError):
                self._run("ROLLBACK TO lateetl")
            raise
