"""A connection that writes to one schema of PostgreSQL."""

import time
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import xxhash

from lateetl_assets.intake.databases.connection import Connection, DatabaseError
from lateetl_assets.intake.databases.postgresql import with_connect_timeout
from lateetl_assets.model.address import Address
from lateetl_assets.model.publish import PublishedSchema
from lateetl_assets.warehouse.sql import Value, node, render, text

_LOCK_NOT_AVAILABLE = "55P03"
# New readers queue behind a statement that waits for a table's lock, so it soon steps back for a while.
_MILLISECONDS_IN_QUEUE = 50
_SECONDS_BETWEEN_TRIES = 0.5


def spelled(*values: Value) -> str:
    """Names or expressions as PostgreSQL reads them, with commas between."""
    return ", ".join(render(node(value), "postgres") for value in values)


def literal(words: str) -> str:
    return spelled(text(words.replace("\0", "")))


class Session(Connection):
    NAME = "postgresql"

    def __init__(self, place: PublishedSchema, patience: timedelta) -> None:
        address = Address(place.url)
        super().__init__(address, with_connect_timeout(address.reveal()))
        self.schema, self._patience = place.schema_name, patience.total_seconds()

    def begin(self) -> None:
        """Publishers to a schema take turns. What is not committed goes when the connection does."""
        turn = xxhash.xxh32_intdigest(f"lateetl {self.schema}".encode())
        self.run(
            "BEGIN ISOLATION LEVEL READ COMMITTED",
            "SET LOCAL client_encoding = 'UTF8'",
            "SET LOCAL standard_conforming_strings = on",
            f"SET LOCAL search_path = {spelled(self.schema)}",
            "SET LOCAL jit = off",
            # An index is built in memory where that fits.
            "SET LOCAL maintenance_work_mem = '256MB'",
            self._usual_lock_timeout,
        )
        try:
            self.run(f"SELECT pg_advisory_xact_lock({turn})")
        except DatabaseError as error:
            if error.sqlstate != _LOCK_NOT_AVAILABLE:
                raise
            raise self._gave_up("another publish is writing there") from None

    def commit(self) -> None:
        self.run("COMMIT")

    def run(self, *statements: str) -> int:
        """Gives how many rows the last one wrote."""
        return self._run("; ".join(statements)) if statements else 0

    def run_between_readers(self, *statements: str) -> None:
        """For those that need tables to themselves, which they then keep until the commit."""
        deadline = time.monotonic() + self._patience
        briefly = f"SET LOCAL lock_timeout = {_MILLISECONDS_IN_QUEUE}"
        while statements:
            try:
                self.run("SAVEPOINT lateetl", briefly, *statements, self._usual_lock_timeout)
                return
            except DatabaseError as error:
                if error.sqlstate != _LOCK_NOT_AVAILABLE:
                    raise
            self.run("ROLLBACK TO lateetl")
            if time.monotonic() >= deadline:
                raise self._gave_up("a reader's transaction holds a table that must be altered")
            time.sleep(_SECONDS_BETWEEN_TRIES)

    def append(self, table: str, batches: Iterable[Any], *, is_temporary: bool = False) -> int:
        """Each batch is an Arrow stream, whose columns are matched by name."""
        options = {
            "adbc.ingest.target_table": table,
            "adbc.ingest.mode": "adbc.ingest.mode.append",
            "adbc.ingest.target_db_schema": "pg_temp" if is_temporary else self.schema,
        }
        written = 0
        for batch in batches:
            with self._statement() as statement:
                statement.set_options(**options)
                statement.bind_stream(batch)
                written += statement.execute_update()
        return written

    @property
    def _usual_lock_timeout(self) -> str:
        # PostgreSQL takes 0 for no limit, and nothing over 31 bits.
        return f"SET LOCAL lock_timeout = {min(max(1, round(self._patience * 1000)), 2**31 - 1)}"

    def _gave_up(self, cause: str) -> DatabaseError:
        return DatabaseError(f"{cause}. Gave up after {self._patience:g} s (lock_timeout)")
