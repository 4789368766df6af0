"""One run at a time, on any number of hosts, with nothing shared but the catalog.

A run announces itself by creating a table of its own, its claim, and only then looks for others. Of two
that overlap, at least one sees the other and withdraws. The claim's comment holds a note: who it is,
when its lease ends by the cluster's clock, and its journal.
"""

import json
import logging
import random
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace

from lateetl_assets.errors import WarehouseError
from lateetl_assets.warehouse.holder import Holder
from lateetl_assets.warehouse.trino.client import Client, TrinoError, literal

log = logging.getLogger(__name__)

CLAIM = "lateetl_lock_"
# Renaming a claim to this shuts its run out, should that wake up: it can no longer renew or commit.
LAPSED = "lateetl_lock_lapsed_"
# By this many seconds, Trino itself has ended the queries of a client that stopped asking for results.
_ABANDONED_AFTER = 600

Undo = Sequence[str]


@dataclass(frozen=True)
class Note:
    run: str
    user: str
    holder: Holder
    expires_at: float = 0
    # What must be done, last step first, if the run dies now.
    steps: list[Undo] = field(default_factory=list)

    @property
    def source(self) -> str:
        return f"lateetl-{self.run}"


class Claim:
    def __init__(self, client: Client, note: Note) -> None:
        self.client, self.note = client, note
        self._table = client.name(CLAIM + note.run)
        self._lease = client.settings.lease.total_seconds()
        self._renewed_at = 0.0
        self._writing = threading.RLock()
        self._released = threading.Event()

    def take(self, timeout: float, *, queues_behind_loads: bool) -> list[Note]:
        """Wait for the turn. Gives the notes of dead runs, which are shut out and yet to be cleared up."""
        deadline = time.monotonic() + timeout
        while True:
            self._write(f"CREATE TABLE {self._table} (unused BOOLEAN) COMMENT")
            others = list(notes(self.client, self.client.listing().keys() - {CLAIM + self.note.run}))
            if not (rival := self._first_alive(others)):
                threading.Thread(target=self._keep_alive, name="lateetl-lease", daemon=True).start()
                return [self._shut_out(note) for note in others]
            self.client.rows(f"DROP TABLE IF EXISTS {self._table}")
            if rival.holder.is_this_thread:
                raise WarehouseError(f"{self.client.settings} is already open in this thread")
            log.warning("waiting for %s, which is held by %s", self.client.settings, rival.holder)
            while rival:
                if queues_behind_loads and rival.holder.writes:
                    deadline = time.monotonic() + timeout
                if time.monotonic() > deadline:
                    raise WarehouseError(
                        f"{self.client.settings} is held by {rival.holder}. "
                        "Try again later, or raise lock_timeout"
                    )
                # Two that withdrew together must not come back together.
                time.sleep(random.uniform(0.2, 2))
                rival = self._first_alive(notes(self.client, self.client.listing()))

    def record(self, steps: Sequence[Undo]) -> None:
        with self._writing:
            self.note = replace(self.note, steps=list(steps))
            self._renew()

    def ensure_held(self) -> None:
        """Call before each write: a run that was suspended may have lost its turn."""
        if not 0 <= time.time() - self._renewed_at < self._lease / 2:
            self._renew()

    def release(self, *, is_tidy: bool) -> None:
        """A claim with something left to do stays, lapsed, for the next run to deal with."""
        with self._writing, suppress(WarehouseError):
            self._released.set()
            if is_tidy:
                self.client.rows(f"DROP TABLE IF EXISTS {self._table}")
            else:
                self._write(f"COMMENT ON TABLE {self._table} IS", lease=0)

    def _keep_alive(self) -> None:
        while not self._released.wait(self._lease / 6):
            with self._writing, suppress(WarehouseError):
                if not self._released.is_set() and time.time() - self._renewed_at > self._lease / 6:
                    self._renew()

    def _renew(self) -> None:
        try:
            self._write(f"COMMENT ON TABLE {self._table} IS")
        except TrinoError as error:
            if error.code != "TABLE_NOT_FOUND":
                raise
            raise WarehouseError(
                "this run was silent for longer than `lease`, so another took over and undid its work"
            ) from error

    def _write(self, statement: str, lease: float | None = None) -> None:
        with self._writing:
            started = time.time()
            expires_at = self.client.clock() + (self._lease if lease is None else lease)
            note = json.dumps(asdict(replace(self.note, expires_at=expires_at)))
            self.client.rows(f"{statement} {literal(note)}")
            self._renewed_at = started

    def _first_alive(self, others: Iterable[Note]) -> Note | None:
        return next((note for note in others if self._may_be_alive(note)), None)

    def _may_be_alive(self, note: Note) -> bool:
        overdue = self.client.clock() - note.expires_at
        if overdue < 0 or note.user == self.note.user or overdue > _ABANDONED_AFTER:
            return overdue < 0
        # Another user's queries may be hidden from us, and then we could not end them.
        own = f"SELECT 1 FROM system.runtime.queries WHERE source = {literal(note.source)} LIMIT 1"
        return bool(note.steps) and not self.client.rows(own)

    def _shut_out(self, note: Note) -> Note:
        claim, lapsed = (self.client.name(prefix + note.run) for prefix in (CLAIM, LAPSED))
        self.client.rows(f"ALTER TABLE IF EXISTS {claim} RENAME TO {lapsed}")
        # It may have renewed, or even finished, at the last moment.
        note = _note(self.client, LAPSED + note.run) or replace(note, steps=[])
        time.sleep(max(0, note.expires_at - self.client.clock()))
        return note


def notes(client: Client, tables: Iterable[str]) -> Iterator[Note]:
    for table in tables:
        if table.startswith(CLAIM) and (note := _note(client, table)):
            yield note


def rewrite_lapsed(client: Client, note: Note, steps: Sequence[Undo]) -> None:
    changed = json.dumps(asdict(replace(note, steps=list(steps))))
    client.rows(f"COMMENT ON TABLE {client.name(LAPSED + note.run)} IS {literal(changed)}")


def _note(client: Client, table: str) -> Note | None:
    try:
        [(comment,)] = client.rows(
            f"SELECT value FROM {client.name(table + '$properties')} WHERE key = 'comment'"
        )
    except TrinoError:
        # A claim that is being dropped fails in several ways.
        if table in client.listing():
            raise
        return None
    fields = json.loads(comment)
    return Note(**fields | {"holder": Holder(**fields["holder"])})
