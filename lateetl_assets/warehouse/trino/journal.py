"""Whole-or-nothing writes where no transaction spans two tables.

Before each change, the step that undoes it is recorded. The commit is the one write that forgets them.
Any step can be taken twice in a row, and can be taken though the change that it undoes never happened.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from lateetl_assets.errors import WarehouseError
from lateetl_assets.warehouse.trino.client import Client, TrinoError, literal, quoted
from lateetl_assets.warehouse.trino.lock import Undo

# A query counts as ended as soon as it is killed, but a commit that it had begun may still land.
_SETTLING_SECONDS = 3
_KILL_ROUNDS = 20


class Journal:
    def __init__(
        self, client: Client, record: Callable[[Sequence[Undo]], None], steps: Sequence[Undo] = ()
    ) -> None:
        """`record` stores the steps where they outlive this process."""
        self._client, self._record = client, record
        self.steps = list(steps)
        self._restorable: set[str] = set()

    def before_writing(self, table: str) -> None:
        if table not in self._restorable:
            self._note("restore", table, snapshot_of(self._client, table))
            self._restorable.add(table)

    def create(self, kind: str, catalog: str, name: str, definition: str) -> None:
        """The name must be free, or undoing this would drop what has it."""
        self._note("drop", kind, catalog, name)
        self._client.rows(f"CREATE {kind} {self._client.name(name, catalog)} {definition}")
        if kind == "TABLE":
            self._restorable.add(name)

    def rename(self, kind: str, catalog: str, name: str, new_name: str) -> None:
        self._note("rename", kind, catalog, new_name, name)
        self._take(("rename", kind, catalog, name, new_name))
        if kind == "TABLE":
            self._restorable.discard(name)

    def commit(self) -> None:
        if self.steps:
            self._record([])
        self.steps, self._restorable = [], set()

    def roll_back(self) -> None:
        self._restorable = set()
        if self.steps:
            # A commit that seemed to fail may have gone through. This also proves that we have the turn.
            self._record(self.steps)
        while self.steps:
            self._take(self.steps[-1])
            self._record(self.steps[:-1])
            self.steps.pop()

    def _note(self, *step: str) -> None:
        self.steps.append(step)
        self._record(self.steps)

    def _take(self, step: Undo) -> None:
        run, name = self._client.rows, self._client.name
        match step:
            case ("restore", table, snapshot):
                if snapshot_of(self._client, table) != snapshot:
                    _roll_back_table(self._client, table, int(snapshot))
            case ("drop", "TABLE" | "VIEW" as kind, catalog, table):
                run(f"DROP {kind} IF EXISTS {name(table, catalog)}")
            case ("rename", "TABLE" | "VIEW" as kind, catalog, old, new):
                if old in self._client.listing(catalog):
                    run(f"ALTER {kind} {name(old, catalog)} RENAME TO {name(new, catalog)}")
            case _:
                raise WarehouseError(
                    f"the journal has a step that this lateetl does not know: {step}. Upgrade it"
                )


def _roll_back_table(client: Client, table: str, snapshot: int) -> None:
    try:
        client.rows(f"ALTER TABLE {client.name(table)} EXECUTE rollback_to_snapshot({snapshot})")
    except TrinoError as error:
        if error.code != "PROCEDURE_NOT_FOUND":
            raise
        # Before Trino 469 there is only the catalog's procedure, which is deprecated from then on.
        arguments = f"{literal(client.settings.schema_name)}, {literal(table)}, {snapshot}"
        client.rows(f"CALL {quoted(client.settings.catalog)}.system.rollback_to_snapshot({arguments})")


def snapshot_of(client: Client, table: str) -> str:
    # After a rollback, the newest row of $snapshots is not the current one.
    [(snapshot,)] = client.rows(f"SELECT snapshot_id FROM {client.name(table + '$refs')} WHERE name = 'main'")
    return str(snapshot)


def end_queries(client: Client, source: str) -> None:
    """A write goes on in the cluster after its client has died, and would commit after the rollback."""
    running = (
        f"SELECT query_id FROM system.runtime.queries WHERE source = {literal(source)} "
        "AND state NOT IN ('FINISHED', 'FAILED')"
    )
    for _ in range(_KILL_ROUNDS):
        if not (queries := client.rows(running)):
            return
        for (query,) in queries:
            # It may have ended by itself just now. The next round tells.
            with suppress(TrinoError):
                client.rows(f"CALL system.runtime.kill_query({literal(query)}, 'Its load was rolled back')")
        time.sleep(_SETTLING_SECONDS)
    raise WarehouseError(
        f"an interrupted load's query {queries[0][0]} is still running, and {client.user} cannot end it. "
        "Kill it in Trino, and try again"
    )
