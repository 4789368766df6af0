"""What the loader needs of a database. Each engine supplies only its differences."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from pathlib import Path
from typing import Any, Protocol

from duckdb import DuckDBPyConnection
from sqlglot import exp

from lateetl_assets.errors import UsageError
from lateetl_assets.model.types import TableColumn
from lateetl_assets.warehouse.relations import count_of, where
from lateetl_assets.warehouse.sql import Sql, Value, cast, constant, data_type, names_of, sql, text

Row = tuple[Any, ...]
# Takes a statement and the function that carries one out, and says how many rows were written.
Writer = Callable[[Sql, Callable[[Sql], int]], int]

_MOST_VALUES = 200


@dataclass(frozen=True)
class WorkTable:
    """An intermediate result, which lasts until the transaction ends. False when it has no rows."""

    name: str
    rows: int

    def __bool__(self) -> bool:
        return self.rows > 0


class Copier(Protocol):
    location: str

    def copy_to(self, path: Path, tables: Sequence[str] | None = None) -> None:
        """Write a new DuckDB file with everything, or with these tables and views as tables."""

    def hide_behind(self, tables: Mapping[str, Sql]) -> None:
        """Until it is closed, let these names stand for what these queries give now."""

    def export(self, rows: Value, path: Path, *, by: str | None = None) -> None:
        """Write a new Parquet file or, given a column, a new folder of `<column>=<value>` folders."""

    def rows(self, statement: Sql) -> list[Row]: ...

    def column_types(self, query: Sql) -> dict[str, str]: ...

    def digest(self, names: Sequence[str]) -> Sql: ...


class Engine(ABC):
    """Runs statements. They name tables without a schema, and may use two functions of our own:

    `to_local(utc_time, zone)` and `to_utc(local_time, zone)`, both on zone-less timestamps.
    Whatever the database raises comes out as `WarehouseError`.
    """

    # Files are read and typed here, whichever engine holds the warehouse.
    local: DuckDBPyConnection
    # The whole path of the warehouse, if it is a file.
    location = ""
    # Whether `local` can read the warehouse's own tables.
    is_local = False
    has_as_of_join = False
    # Whether a window with no order costs next to nothing.
    streams_windows = False
    # From how many rows it pays to take them in several passes, if it ever does.
    many_rows: int | None = None

    def __init__(self) -> None:
        self._serials = count(1)
        self._writer: Writer | None = None
        self.copies: dict[str, str | None] = {}

    @abstractmethod
    def rows(self, statement: Sql) -> list[Row]:
        """Run a statement and fetch its result."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """Keep every write made inside, or none, and drop the work tables."""

    @abstractmethod
    def work_table(self, purpose: str, query: Sql) -> WorkTable:
        """Keep a query's result for later statements."""

    @abstractmethod
    def from_local(self, local_query: Sql) -> Sql:
        """Make the result of a query on `local` readable by this engine's statements."""

    @abstractmethod
    def columns(self) -> dict[str, dict[str, str]]:
        """The name and SQL type of each column, for every table and view in the warehouse."""

    @abstractmethod
    def column_types(self, query: Sql) -> dict[str, str]:
        """The SQL type of each of a query's columns, in capitals. Call it outside any transaction."""

    @abstractmethod
    def digest(self, names: Sequence[str]) -> Sql:
        """An aggregate of these columns that does not depend on the rows' order."""

    @abstractmethod
    def arrow(self, query: Sql, columns: Sequence[TableColumn]) -> Iterator[Any]:
        """A query's rows as Arrow streams. Each is to be read before the next is taken."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def maintain(self, tables: Iterable[str], keep: timedelta) -> None:
        """Outside a transaction, compact these tables and drop their snapshots that are older than `keep`."""

    def copier(self) -> Copier:
        raise UsageError(
            "`backup`, and `publish` to a path, copy a DuckDB file. On Trino, readers never block a load, "
            "and a backup is of the catalog and its storage"
        )

    def are_many(self, rows: int) -> bool:
        return self.many_rows is not None and rows >= self.many_rows

    def narrow(self, work_table: str, *kept: str) -> None:  # noqa: B027
        """No other column of this work table is read again, so their memory may be given back."""

    def has_table(self, name: str) -> bool:
        return name in self.columns()

    def run(self, statement: Sql) -> int:
        """Run a statement, and say how many rows it wrote."""
        return self._writer(statement, self._carry_out) if self._writer else self._carry_out(statement)

    @contextmanager
    def writing_through(self, writer: Writer | None) -> Iterator[None]:
        """Hand every statement that is run meanwhile to `writer`, or with None straight to the database."""
        usual, self._writer = self._writer, writer
        try:
            yield
        finally:
            self._writer = usual

    @contextmanager
    def having_copied(self, table: str, copy: str | None) -> Iterator[None]:
        """Meanwhile, work tables say which rows are replaced, and `copy` has those rows whole."""
        self.copies[table] = copy
        try:
            yield
        finally:
            del self.copies[table]

    def value(self, query: Sql) -> Any:
        return self.rows(query)[0][0]

    def count(self, rows: Value) -> int:
        return int(self.value(count_of(rows)))

    def has_rows(self, rows: Value) -> bool:
        return bool(self.rows(sql("SELECT 1 FROM $rows AS found LIMIT 1", rows=rows)))

    def checksum(self, rows: Sql, names: Sequence[str]) -> Row:
        """The number of rows, and their digest."""
        query = "SELECT count(*), $digest FROM $rows AS source"
        return self.rows(sql(query, digest=self.digest(names), rows=rows))[0]

    def counts(self, query: Sql) -> dict[str, int]:
        """A query's one row of numbers, by the names of its columns."""
        names = names_of(query)
        return {name: int(number or 0) for name, number in zip(names, self.rows(query)[0], strict=True)}

    def create_table(self, name: str, columns: Iterable[TableColumn], *, by_date: str | None = None) -> None:
        """`by_date` names the yyyymmdd column by which an engine may partition the table."""
        schema = exp.Schema(
            this=_table(name), expressions=[self.column_definition(column) for column in columns]
        )
        self.run(exp.Create(this=schema, kind="TABLE"))

    def column_definition(self, column: TableColumn) -> exp.ColumnDef:
        return exp.ColumnDef(this=exp.to_identifier(column.name, quoted=True), kind=data_type(column.type))

    def rewrite_table(
        self, name: str, columns: Sequence[TableColumn], rows: Value, *, by_date: str | None = None
    ) -> None:
        """Give a table other columns, and the rows of a query, which may read the table as it was."""
        draft = f"lateetl_draft_{next(self._serials)}"
        self.create_table(draft, columns, by_date=by_date)
        self.insert(draft, columns, rows)
        self.drop_table(name)
        self.run(exp.Alter(this=_table(draft), kind="TABLE", actions=[exp.AlterRename(this=_table(name))]))

    def upgrade_table(
        self, name: str, columns: Sequence[TableColumn], rows: Value, *, by_date: str | None = None
    ) -> None:
        """`rewrite_table`, for a table that may be new. A reader that cannot write gets a stand-in."""
        if self.has_table(name):
            self.rewrite_table(name, columns, rows, by_date=by_date)
        else:
            self.create_table(name, columns, by_date=by_date)
            self.insert(name, columns, rows)

    def drop_outdated(self, name: str) -> None:
        """`drop_table`, in an upgrade. A reader that cannot write leaves it."""
        self.drop_table(name)

    def allow_states(self, table: str) -> None:  # noqa: B027
        """Let a table's `_state` take every state that this release knows."""

    def drop_table(self, name: str) -> None:
        self.run(sql("DROP TABLE $name", name=name))

    def drop_view(self, name: str) -> None:
        self.run(sql("DROP VIEW $name", name=name))

    def purge(self, tables: Iterable[str]) -> None:  # noqa: B027
        """Outside a transaction, erase what storage still holds of these tables' former rows and values."""

    def create_view(self, name: str, query: Sql) -> None:
        self.run(exp.Create(this=_table(name), kind="VIEW", expression=query, replace=True))

    def insert(self, table: str, columns: Sequence[TableColumn], rows: Value) -> int:
        """Append the columns of these names from a table or a query."""
        statement = "INSERT INTO $table ($column) SELECT $column FROM $rows AS new_rows"
        return self.run(sql(statement, table=table, column=columns, rows=rows))

    def insert_values(self, table: str, columns: Sequence[TableColumn], rows: Sequence[Row]) -> None:
        if rows:
            self.insert(table, columns, self.listed(columns, rows))

    def listed(self, columns: Sequence[TableColumn], rows: Sequence[Row]) -> Sql:
        """Any number of rows of Python values, as a query. Call it inside a transaction."""
        if not rows:
            return where(values(columns, [(None,) * len(columns)]), "false")
        return (
            values(columns, rows) if len(rows) <= _MOST_VALUES else self.from_local(_as_json(columns, rows))
        )

    def delete(self, table: str, identity: Sequence[Value], rows: Value) -> int:
        """Remove the rows whose identity, which is never NULL, occurs in a table or a query."""
        statement = """
            DELETE FROM $table
            WHERE EXISTS (SELECT 1 FROM $rows AS doomed WHERE all_of(doomed.$identity = $table.$identity))
        """
        return self.run(sql(statement, table=table, identity=identity, rows=rows))

    def replace(
        self, table: str, columns: Sequence[TableColumn], identity: Sequence[Value], rows: Value
    ) -> None:
        # A column store rewrites a whole column segment for one updated value, but only marks a deletion.
        self.delete(table, identity, rows)
        self.insert(table, columns, rows)

    def _carry_out(self, statement: Sql) -> int:
        result = self.rows(statement)
        return int(result[0][0] or 0) if result else 0

    def _work_name(self, purpose: str) -> str:
        return f"work_{next(self._serials)}_{purpose}"


def values(columns: Sequence[TableColumn], rows: Sequence[Row]) -> Sql:
    """At least one row of Python values, as a query."""
    listed = exp.Values(
        expressions=[exp.Tuple(expressions=[constant(value) for value in row]) for row in rows],
        alias=exp.TableAlias(
            this=exp.to_identifier("listed"), columns=[exp.to_identifier(column.name) for column in columns]
        ),
    )
    typed = [cast(column, column.type) for column in columns]
    return sql("SELECT $typed AS $column FROM $listed", typed=typed, column=columns, listed=listed)


def _as_json(columns: Sequence[TableColumn], rows: Sequence[Row]) -> Sql:
    """As `values`, for the local DuckDB. One literal is far quicker to build than a node for each."""
    typed = [cast(sql("array_extract(cells, $n)", n=n), each.type) for n, each in enumerate(columns, 1)]
    query = "SELECT $typed AS $column FROM (SELECT unnest(CAST(CAST($rows AS JSON) AS VARCHAR[][])) AS cells)"
    return sql(query, typed=typed, column=columns, rows=text(json.dumps(rows, default=str)))


def _table(name: str) -> exp.Table:
    return exp.Table(this=exp.to_identifier(name, quoted=True))
