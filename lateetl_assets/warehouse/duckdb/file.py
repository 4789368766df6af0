"""Getting hold of a DuckDB file that other loads, readers and programs also want."""

import logging
import math
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path

import duckdb

from lateetl_assets.errors import WarehouseError
from lateetl_assets.model.star import Star
from lateetl_assets.model.types import TableColumn
from lateetl_assets.warehouse.duckdb.engine import DuckDBEngine, connect, translated_errors
from lateetl_assets.warehouse.duckdb.lock import Lock
from lateetl_assets.warehouse.holder import Holder
from lateetl_assets.warehouse.sql import Value, cast, select, sql
from lateetl_assets.warehouse.state import STATE, STATE_COLUMNS

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_SILENT_SECONDS = 2
# How DuckDB names another process that has the file, on POSIX systems and on Windows.
_FOREIGN_HOLDER = re.compile(r"(?:lock is held in|already open in)\s+(.*?\(PID \d+\))", re.DOTALL)


def warehouse_path(star: Star) -> Path:
    """With links followed, so that every name for the file has the same lock."""
    assert isinstance(star.model.warehouse, Path)
    return (star.folder / star.model.warehouse.expanduser()).resolve()


def replaced_path(path: Path) -> Path:
    """Where `restore` keeps the warehouse that it replaced."""
    return path.with_name(f"{path.name}.replaced")


def with_log(path: Path) -> tuple[Path, Path]:
    return path, path.with_name(f"{path.name}.wal")


def drafts_folder(path: Path) -> Path:
    return path.with_name(f"{path.name}.locks") / "drafts"


class HeldByAnother(WarehouseError):
    """The wait for the file ran out. Nothing is known to be wrong with it."""


@contextmanager
def turn_to_write(star: Star) -> Iterator[None]:
    """Keep loads and readers waiting, without opening the file."""
    lock = Lock(warehouse_path(star), writes=True)
    try:
        _take_turn(lock, _Wait(star), read_only=False, or_last_state=False)
        yield
    finally:
        lock.release()


@contextmanager
def open_file(
    star: Star, *, read_only: bool, or_last_state: bool = False
) -> Iterator[tuple[DuckDBEngine, Holder | None]]:
    """Wait for the file. With `or_last_state`, a load that has it is named, and its last state stands in."""
    path = warehouse_path(star)
    if read_only and not path.exists():
        # Reading a warehouse that does not exist yet finds it empty, and does not create it.
        with closing(DuckDBEngine(connect(None))) as engine:
            yield engine, None
        return
    lock = Lock(path, writes=not read_only)
    try:
        holder = _take_turn(lock, _Wait(star), read_only, or_last_state)
        with (
            translated_errors(),
            closing(_stand_in(holder) if holder else _FileEngine(star, read_only)) as engine,
        ):
            if not read_only:
                # What a killed load spilled, and what a killed restore was preparing.
                for leftover in (f"{path}.tmp", drafts_folder(path)):
                    shutil.rmtree(leftover, ignore_errors=True)
                engine.after_commit = lambda: lock.share_state(_state_rows(engine))
                engine.after_commit()
            yield engine, holder
    finally:
        lock.release()


class _FileEngine(DuckDBEngine):
    def __init__(self, star: Star, read_only: bool) -> None:
        super().__init__(wait_and_connect(star, read_only))
        self._star, self.location, self._is_read_only = star, str(warehouse_path(star)), read_only

    def upgrade_table(
        self, name: str, columns: Sequence[TableColumn], rows: Value, *, by_date: str | None = None
    ) -> None:
        """A reader leaves the file as it is. A temporary table hides the stored one of its name."""
        if not self._is_read_only:
            super().upgrade_table(name, columns, rows, by_date=by_date)
            return
        typed = select({column.name: cast(column, column.type) for column in columns}, rows)
        draft = self.work_table("upgraded", typed).name
        self.run(
            sql("CREATE OR REPLACE TEMPORARY TABLE $name AS SELECT * FROM $draft", name=name, draft=draft)
        )

    def drop_outdated(self, name: str) -> None:
        if not self._is_read_only:
            super().drop_outdated(name)

    def allow_states(self, table: str) -> None:
        if not self._is_read_only:
            super().allow_states(table)

    def copy_to(self, path: Path, tables: Sequence[str] | None = None) -> None:
        """A copy is as private as the warehouse."""
        super().copy_to(path, tables)
        shutil.copymode(warehouse_path(self._star), path)

    def purge(self, tables: Iterable[str]) -> None:
        """Freed blocks and statistics keep old values, so the live rows move to a new file."""
        for former in with_log(replaced_path(warehouse_path(self._star))):
            if former.exists():
                former.unlink()
                log.warning("%s had forgotten values, and was removed", former)
        self.maintain(tables, timedelta())

    def maintain(self, tables: Iterable[str], keep: timedelta) -> None:
        """DuckDB reuses the space that it frees, but gives back only what is at the end of the file."""
        super().maintain(tables, keep)
        path = warehouse_path(self._star)
        draft = _draft(path)
        self.copy_to(draft)
        self.local.close()
        try:
            draft.replace(path)
        finally:
            self.local = wait_and_connect(self._star, read_only=False)


class _Wait:
    def __init__(self, star: Star) -> None:
        self.path = warehouse_path(star)
        self._limit = star.model.lock_timeout.total_seconds()
        self._is_limit_stated = "lock_timeout" in star.model.model_fields_set
        self._started, self._has_told = time.monotonic(), False

    def pause(self, holder: object, *, is_in_line: bool = False) -> None:
        """A load in line behind another waits however long that takes, unless the model sets a limit."""
        limit = math.inf if is_in_line and not self._is_limit_stated else self._limit
        waited = time.monotonic() - self._started
        if waited >= limit:
            raise HeldByAnother(
                f"{self.path} is held by {holder}. Gave up after {limit:g} s (lock_timeout). "
                "Close it there, or have readers use the copy that `publish` makes"
            )
        if waited >= _SILENT_SECONDS and not self._has_told:
            self._has_told = True
            log.warning("waiting for %s, which is held by %s", self.path, holder)
        time.sleep(_POLL_SECONDS)


def _take_turn(lock: Lock, wait: _Wait, read_only: bool, or_last_state: bool) -> Holder | None:
    try:
        while holder := lock.take():
            if or_last_state and holder.state is not None:
                return holder
            if holder.is_this_thread:
                raise WarehouseError(f"{wait.path} is already open in this thread. Close it first")
            wait.pause(holder, is_in_line=holder.writes and not read_only)
    except OSError as error:
        # A reader that may not write beside the file still has DuckDB's own lock.
        if not read_only:
            raise WarehouseError(f"cannot lock {wait.path}: {error}") from error
    return None


def wait_and_connect(star: Star, read_only: bool) -> duckdb.DuckDBPyConnection:
    wait = _Wait(star)
    while True:
        try:
            if not (read_only or wait.path.exists()):
                _create(wait.path)
            return connect(wait.path, read_only=read_only, memory_limit=star.model.memory_limit)
        except (duckdb.Error, OSError) as error:
            if not (holder := _foreign_holder(str(error))):
                raise WarehouseError(f"cannot open {wait.path}: {error}") from error
        wait.pause(holder)


def _create(path: Path) -> None:
    """DuckDB cannot open a file whose creation was cut short, so the file appears whole."""
    draft = _draft(path)
    draft.unlink(missing_ok=True)
    connect(draft).close()
    # The log of a deleted warehouse would be replayed into this one.
    with_log(path)[1].unlink(missing_ok=True)
    draft.replace(path)


def _draft(path: Path) -> Path:
    return path.with_name(f"{path.name}.locks") / "draft.duckdb"


def _foreign_holder(message: str) -> str | None:
    if found := _FOREIGN_HOLDER.search(message):
        return found[1]
    if "Could not set lock" in message:
        return "another program"
    if "different configuration" in message or "file handle conflict" in message:
        return f"another connection in this program (PID {os.getpid()})"
    return None


def _state_rows(engine: DuckDBEngine) -> list[tuple[str, str]]:
    if not engine.has_table(STATE):
        return []
    return [(name, value) for name, value in engine.rows(sql("SELECT name, value FROM $state", state=STATE))]


def _stand_in(holder: Holder) -> DuckDBEngine:
    engine = DuckDBEngine(connect(None))
    engine.create_table(STATE, STATE_COLUMNS)
    engine.insert_values(STATE, STATE_COLUMNS, [tuple(row) for row in holder.state or ()])
    return engine
