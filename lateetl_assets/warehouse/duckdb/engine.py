"""Statements on DuckDB, in a file or in a scratch database."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import duckdb
from sqlglot import exp

from lateetl_assets.errors import WarehouseError
from lateetl_assets.model.types import BOOLEAN, TableColumn
from lateetl_assets.warehouse.engine import Copier, Engine, Row, WorkTable
from lateetl_assets.warehouse.sql import Sql, Value, node, render, sql, text

log = logging.getLogger(__name__)

# BI tools embed DuckDB 1.x, which cannot open the newer format.
STORAGE_VERSION = "v1.0.0"

_COPY = "lateetl_copy"
_IN_LONG_RUNS = {
    *("datafeed_key", "source_datafeed_key", "audit_key", "created_audit_key", "updated_audit_key"),
    *("_received_at", "_state", "_ends_at", "_replaced_by"),
}
_STATE_TYPE = (
    "ENUM ('active', 'superseded', 'duplicate', 'deleted', 'queued', 'discarded', 'rejected', 'pending', "
    "'kept', 'filtered', 'removed', 'circular')"
)
_OWN_FUNCTIONS = {
    "to_local": "timezone($zone, timezone('UTC', $time))",
    "to_utc": "timezone('UTC', timezone($zone, $time))",
}


def connect(
    path: Path | None, *, read_only: bool = False, memory_limit: str | None = None
) -> duckdb.DuckDBPyConnection:
    """Open a file, or with no path a scratch database, with the settings that loads rely on."""
    config: dict[str, str | bool | int | float | list[str]] = {
        "storage_compatibility_version": STORAGE_VERSION,
        "autoinstall_known_extensions": False,
        # A column that fills most of a block gets it all, so half the usual size wastes less.
        "default_block_size": 128 * 1024,
        # Both save memory. The operating system caches delivered files anyway.
        "enable_external_file_cache": False,
        "write_buffer_row_group_count": 1,
    }
    if memory_limit:
        config["memory_limit"] = memory_limit
    connection = duckdb.connect(path or ":memory:", read_only=read_only, config=config)
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException as error:
        advice = "Raise memory_limit in the model, or deliver smaller files"
        raise WarehouseError(f"{str(error).splitlines()[0]}. {advice}") from error
    except duckdb.Error as error:
        raise WarehouseError(str(error)) from error
    except RuntimeError as error:
        # This is what DuckDB makes of Ctrl-C during a statement.
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


class DuckDBEngine(Engine):
    is_local = True
    has_as_of_join = True
    streams_windows = True
    many_rows = 500_000

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        super().__init__()
        self.local = connection
        self._work_tables: list[str] = []
        self.after_commit: Callable[[], None] = lambda: None

    def rows(self, statement: Sql) -> list[Row]:
        rendered = render(statement)
        if any(name in rendered.lower() for name in _OWN_FUNCTIONS):
            rendered = render(_with_own_functions(statement.copy()))
        return self._execute(rendered)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        # Only reading files relies on the order of rows, and keeping it makes a large write slower.
        self._execute("SET preserve_insertion_order = false; BEGIN")
        try:
            yield
            for name in self._work_tables:
                self.run(sql("DROP TABLE $name", name=name))
            self._execute("COMMIT")
        except BaseException:
            # A failed commit has already rolled back.
            with suppress(duckdb.Error):
                self.local.rollback()
            raise
        finally:
            self._work_tables.clear()
            with suppress(duckdb.Error):
                self.local.execute("RESET preserve_insertion_order")
        self.after_commit()

    def work_table(self, purpose: str, query: Sql) -> WorkTable:
        name = self._work_name(purpose)
        rows = self.run(sql("CREATE TEMPORARY TABLE $name AS SELECT * FROM $query", name=name, query=query))
        self._work_tables.append(name)
        return WorkTable(name, rows)

    def narrow(self, work_table: str, *kept: str) -> None:
        # DuckDB holds a dropped table's rows until the commit, but not a dropped column's.
        for column in self.local.table(work_table).columns:
            if column not in kept:
                self._execute(f"ALTER TABLE {work_table} DROP COLUMN {render(node(column))}")

    def column_definition(self, column: TableColumn) -> exp.ColumnDef:
        """Writing a row costs mostly the search for each column's compression, so ours are given theirs."""
        definition = super().column_definition(column)
        if column.name == "_state":
            definition.set("kind", exp.Var(this=_STATE_TYPE))
        if compression := _compression(column):
            definition.set("constraints", [exp.Var(this=f"USING COMPRESSION {compression}")])
        return definition

    def allow_states(self, table: str) -> None:
        if "'removed'" not in self.columns()[table]["_state"]:
            self._execute(f"ALTER TABLE {render(node(table))} ALTER _state TYPE {_STATE_TYPE}")

    def from_local(self, local_query: Sql) -> Sql:
        return local_query

    def columns(self) -> dict[str, dict[str, str]]:
        tables: dict[str, dict[str, str]] = {}
        for table, column, column_type in self._execute(
            "SELECT table_name, column_name, data_type FROM duckdb_columns() "
            "WHERE database_name = current_database() AND schema_name = current_schema() AND NOT internal "
            "ORDER BY column_index"
        ):
            tables.setdefault(table, {})[column] = column_type
        return tables

    def column_types(self, query: Sql) -> dict[str, str]:
        shape = exp.Describe(this=sql("SELECT * FROM $query AS source LIMIT 0", query=query))
        return {name: sql_type.upper() for name, sql_type, *_ in self.rows(shape)}

    def digest(self, names: Sequence[str]) -> Sql:
        return sql("sum(hash(($name, 0)))", name=names)

    def arrow(self, query: Sql, columns: Sequence[TableColumn]) -> Iterator[Any]:
        with translated_errors():
            yield self.local.sql(render(query))

    def has_table(self, name: str) -> bool:
        listing = """
            SELECT count(*) FROM duckdb_tables()
            WHERE database_name = current_database() AND schema_name = current_schema() AND table_name = $name
        """
        return bool(self.value(sql(listing, name=text(name))))

    def maintain(self, tables: Iterable[str], keep: timedelta) -> None:
        self._execute("CHECKPOINT")

    def copier(self) -> Copier:
        return self

    def hide_behind(self, tables: Mapping[str, Sql]) -> None:
        drafts = {name: self._work_name("draft") for name in tables}
        for name, draft in drafts.items():
            self.run(
                sql("CREATE TEMPORARY TABLE $draft AS SELECT * FROM $rows", draft=draft, rows=tables[name])
            )
        for name, draft in drafts.items():
            self.run(sql("ALTER TABLE $draft RENAME TO $name", draft=draft, name=name))

    def copy_to(self, path: Path, tables: Sequence[str] | None = None) -> None:
        for stale in (path, path.with_name(f"{path.name}.wal")):
            stale.unlink(missing_ok=True)
        [(own,)] = self._execute("SELECT current_database()")
        self._execute(
            f"ATTACH {render(text(str(path)))} AS {_COPY} (TYPE duckdb, STORAGE_VERSION '{STORAGE_VERSION}')"
        )
        try:
            if tables is None:
                self._execute(f"COPY FROM DATABASE {render(node(own))} TO {_COPY}")
            for name in tables or ():
                self._execute(f"CREATE TABLE {_COPY}.main.{render(node(name))} AS FROM {render(node(name))}")
            self._execute(f"CHECKPOINT {_COPY}")
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        finally:
            with suppress(WarehouseError):
                self._execute(f"DETACH {_COPY}")

    def export(self, rows: Value, path: Path, *, by: str | None = None) -> None:
        query = render(sql("SELECT * FROM $rows AS exported", rows=rows))
        options = "FORMAT parquet, COMPRESSION zstd" + (f", PARTITION_BY {render(node(by))}" if by else "")
        self._execute(f"COPY ({query}) TO {render(text(str(path)))} ({options})")

    def close(self) -> None:
        self.local.close()

    def _execute(self, statement: str) -> list[Row]:
        started = time.perf_counter()
        try:
            with translated_errors():
                return self.local.execute(statement).fetchall()
        finally:
            log.debug("%.3f s: %s", time.perf_counter() - started, statement)


def _compression(column: TableColumn) -> str | None:
    if column.name in _IN_LONG_RUNS or (column.name.startswith("_") and column.type == BOOLEAN):
        return "rle"
    return "bitpacking" if column.name == "_line" else None


def _with_own_functions(statement: Sql) -> Sql:
    for call in reversed(list(statement.find_all(exp.Anonymous))):
        if definition := _OWN_FUNCTIONS.get(call.name):
            call.replace(sql(definition, time=call.expressions[0], zone=call.expressions[1]))
    return statement
