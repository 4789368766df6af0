"""A warehouse in a schema of an Iceberg catalog on Trino."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection
from sqlglot import exp

from lateetl_assets.errors import WarehouseError
from lateetl_assets.model.types import TableColumn
from lateetl_assets.warehouse.engine import Engine, Row, WorkTable
from lateetl_assets.warehouse.sql import Sql, Value, data_type, render, select, sql
from lateetl_assets.warehouse.trino.client import Client, TrinoError, literal, quoted
from lateetl_assets.warehouse.trino.dialect import render_for_trino
from lateetl_assets.warehouse.trino.journal import Journal, end_queries
from lateetl_assets.warehouse.trino.lock import Claim
from lateetl_assets.warehouse.trino.maintenance import TOO_MANY_PARTITIONS, maintain, purge
from lateetl_assets.warehouse.trino.schema import STAGED, WORK, Schema
from lateetl_assets.warehouse.trino.staging import Staging

log = logging.getLogger(__name__)

# By default, one of Trino's writers fills at most 100 partitions.
_MONTHS_PER_INSERT = 96
# Trino's default query.max-length. The values of a longer write are staged, as a file's rows are.
_LONGEST_STATEMENT = 1_000_000


class TrinoEngine(Engine):
    def __init__(self, client: Client, claim: Claim, local: DuckDBPyConnection, folder: Path) -> None:
        super().__init__()
        self.client, self.local, self._claim = client, local, claim
        self.journal = Journal(client, claim.record)
        self.schema = Schema(client, self.journal, self._work_name)
        self._staging = Staging(client, folder)
        # What to read in place of a table of this name.
        self._stand_ins: dict[str, Sql] = {}
        self.is_tidy, self.has_staged = True, False
        self._in_transaction = False
        self._last_failure = ""

    def rows(self, statement: Sql) -> list[Row]:
        if isinstance(statement, exp.Query):
            return self._execute(self._render(statement))
        if not self._in_transaction:
            with self.transaction():
                return self.rows(statement)
        self._claim.ensure_held()
        if isinstance(statement, exp.Create | exp.Drop | exp.Alter):
            self._define(statement)
            return []
        target = statement.this.find(exp.Table).name.lower()
        self.journal.before_writing(target)
        if len(rendered := self._render(statement)) > _LONGEST_STATEMENT:
            rendered = self._render(statement.transform(self._staged_if_listed))
        return self._execute(rendered)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._require_recovered()
        self._in_transaction = True
        try:
            yield
            self.journal.commit()
        except BaseException as error:
            self._last_failure = str(error)
            self.schema.forget_listings()
            # If this fails too, the journal stays for the next run.
            with suppress(WarehouseError):
                end_queries(self._claim.client, self.client.source)
                self.journal.roll_back()
            raise
        finally:
            self._in_transaction = False
            self.tidy()

    def work_table(self, purpose: str, query: Sql) -> WorkTable:
        name = self._work_name(purpose)
        try:
            return self._create_work_table(name, query)
        except TrinoError as error:
            if error.code != "COLUMN_TYPE_UNKNOWN":
                raise
        # A column of bare NULLs has no type, so it cannot be stored. It is put back on each reading.
        columns: dict[str, Value] = {
            column: None if sql_type == "UNKNOWN" else column
            for column, sql_type in self.describe(query).items()
        }
        typed = self._create_work_table(name, select({key: key for key in columns if columns[key]}, query))
        self._stand_ins[name] = select(columns, name)
        return typed

    def from_local(self, local_query: Sql) -> Sql:
        name, self.has_staged = self._work_name("rows") + STAGED, True
        self.schema.listing(self.schema.staging)[name] = "TABLE"
        return self._staging.stage(self.local, local_query, name)

    def columns(self) -> dict[str, dict[str, str]]:
        self._require_recovered()
        return self.schema.columns()

    def has_table(self, name: str) -> bool:
        self._require_recovered()
        return name.lower() in self.schema.listing(self.schema.catalog)

    def column_types(self, query: Sql) -> dict[str, str]:
        with self.transaction():
            empty = self.work_table("shape", sql("SELECT * FROM $query AS source LIMIT 0", query=query))
            return {name: sql_type.upper() for name, sql_type in self.columns()[empty.name].items()}

    def digest(self, names: Sequence[str]) -> Sql:
        return sql("to_hex(checksum(($name, 0)))", name=names)

    def arrow(self, query: Sql, columns: Sequence[TableColumn]) -> Iterator[Any]:
        import pyarrow

        self._require_recovered()
        shape = pyarrow.table(self.local.sql(render(self.listed(columns, [])))).schema
        for rows in self.client.batches(self._render(query)):
            yield pyarrow.table([*zip(*rows, strict=True)], schema=shape)

    def describe(self, query: Sql) -> dict[str, str]:
        return self.client.types(self._render(query))

    def create_table(self, name: str, columns: Iterable[TableColumn], *, by_date: str | None = None) -> None:
        listed = ", ".join(
            f"{quoted(each.name)} {render_for_trino(data_type(each.type))}" for each in columns
        )
        by_month = f" WITH (partitioning = ARRAY[{literal(f'truncate({by_date}, 100)')}])" if by_date else ""
        self.schema.create_table(name.lower(), f"({listed}){by_month}")

    def insert(self, table: str, columns: Sequence[TableColumn], rows: Value) -> int:
        try:
            return super().insert(table, columns, rows)
        except TrinoError as error:
            if error.code != TOO_MANY_PARTITIONS:
                raise
        return self._insert_by_months(table, columns, rows)

    def _insert_by_months(self, table: str, columns: Sequence[TableColumn], rows: Value) -> int:
        kept = self.work_table("many_months", select({column.name: column for column in columns}, rows))
        month = sql("date_key - date_key % 100")
        distinct = sql("SELECT DISTINCT $month FROM $kept", month=month, kept=kept.name)
        months = [each for (each,) in self.rows(distinct)]
        for start in range(0, len(months), _MONTHS_PER_INSERT):
            some = "SELECT * FROM $kept WHERE any_of($month IS NOT DISTINCT FROM $chosen)"
            chosen = months[start : start + _MONTHS_PER_INSERT]
            super().insert(table, columns, sql(some, kept=kept.name, month=month, chosen=chosen))
        return kept.rows

    def replace(
        self, table: str, columns: Sequence[TableColumn], identity: Sequence[Value], rows: Value
    ) -> None:
        # One statement is one snapshot, so no reader finds the rows missing.
        merge = """
            MERGE INTO $table AS target USING $rows AS fresh ON all_of(target.$identity = fresh.$identity)
            WHEN MATCHED THEN UPDATE SET $column = fresh.$column
            WHEN NOT MATCHED THEN INSERT ($column) VALUES (fresh.$column)
        """
        try:
            self.run(sql(merge, table=table, rows=rows, identity=identity, column=columns))
        except TrinoError as error:
            if error.code != TOO_MANY_PARTITIONS:
                raise
            super().replace(table, columns, identity, rows)

    def maintain(self, tables: Iterable[str], keep: timedelta) -> None:
        self._require_recovered()
        for table in tables:
            self._claim.ensure_held()
            maintain(self.client, table.lower(), keep)

    def purge(self, tables: Iterable[str]) -> None:
        for table in tables:
            self._claim.ensure_held()
            purge(self.client, table.lower())

    def tidy(self) -> None:
        """Drop every work table, whichever run made it. If that fails, the next run does it."""
        # What a transaction dropped has a work table's name, and the journal may need it back.
        if self.is_tidy or self._is_unrecovered:
            return
        try:
            self._claim.ensure_held()
            if self.has_staged:
                self._staging.clear()
            self.schema.drop_work_tables()
            self.is_tidy, self.has_staged = True, False
        except WarehouseError as error:
            self.schema.forget_listings()
            log.warning("work tables are left for the next run to drop: %s", error)

    def close(self) -> None:
        self.tidy()

    @property
    def _is_unrecovered(self) -> bool:
        return bool(self.journal.steps) and not self._in_transaction

    def _require_recovered(self) -> None:
        if self._is_unrecovered:
            raise WarehouseError(f"{self._last_failure}. The next command rolls back whatever is left")

    def _execute(self, statement: str) -> list[Row]:
        self._require_recovered()
        return self.client.rows(statement)

    def _staged_if_listed(self, part: Sql) -> Sql:
        source = part.args.get("from_") if isinstance(part, exp.Select) else None
        return self.from_local(part.copy()) if source and isinstance(source.this, exp.Values) else part

    def _render(self, statement: Sql) -> str:
        return render_for_trino(statement, lambda name: self._stand_ins.get(name) or self.schema.locate(name))

    def _work_name(self, purpose: str) -> str:
        self.is_tidy = False
        return f"{WORK}{self._claim.note.run}_{next(self._serials)}_{purpose}".lower()

    def _create_work_table(self, name: str, query: Sql) -> WorkTable:
        rendered = self._render(sql("SELECT * FROM $query AS result", query=query))
        self.schema.listing(self.schema.catalog)[name] = "TABLE"
        [(rows,)] = self._execute(f"CREATE TABLE {self.client.name(name)} AS {rendered}")
        return WorkTable(name, rows)

    def _define(self, statement: exp.Create | exp.Drop | exp.Alter) -> None:
        name = (statement.args.get("tables") or [statement.this])[0].name.lower()
        match statement, statement.args.get("actions"):
            case exp.Create(kind="VIEW"), _:
                self.schema.create_view(name, self._render(statement.expression))
            case exp.Drop(kind="VIEW"), _:
                self.schema.drop_view(name)
            case exp.Drop(kind="TABLE"), _:
                self.schema.drop_table(name)
            case _, [exp.AlterRename() as rename]:
                self.schema.rename_table(name, rename.this.name.lower())
            case _:
                raise WarehouseError(f"this could not be undone on Trino: {statement.sql()}")
