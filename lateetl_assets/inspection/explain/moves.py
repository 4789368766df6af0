"""What happened to a fact's row after it came: its wait in the queue, and each time it was re-keyed."""

from collections.abc import Iterator
from itertools import pairwise

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.audit.indicators import Indicator
from lateetl_assets.changes.replaced import Past
from lateetl_assets.dimensions.members import UNKNOWN
from lateetl_assets.inspection.explain.reading import Found, Reader, having, origin
from lateetl_assets.inspection.explain.story import Origin, Rekeying, Wait
from lateetl_assets.inspection.explain.words import duration, in_past, moment, raised
from lateetl_assets.model.tables import FactTable
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import template

_COLUMNS = ("_state", "_reason", "_replaced_key", "_replaced_at", "_operation")


class Moves:
    def __init__(self, reader: Reader, fact: FactTable, row: Found) -> None:
        self.reader, self.fact, self.row = reader, fact, row
        flags = raised(row["audit_key"])
        moves = self._read() if flags & (Indicator.was_queued | Indicator.was_rekeyed) else []
        self.wait = self._wait(moves if Indicator.was_queued in flags else [])
        self.rekeyings = list(self._rekeyings(moves if Indicator.was_rekeyed in flags else []))

    def wait_notes(self) -> Iterator[str]:
        if (wait := self.wait) is None:
            return
        length = duration((wait.until or self.reader.now) - wait.since)
        if wait.until:
            yield f"It waited {length}, until {moment(wait.until)}, because {in_past(wait.reason)}."
        else:
            yield f"It has waited {length} so far, because {wait.reason}."
        for lookup in self.fact.lookups:
            if (max_wait := lookup.policy.max_wait) is None or not self.row[lookup.missing]:
                continue
            deadline, then = wait.since + max_wait, lookup.policy.then
            if wait.until is None:
                yield f"Its wait for {lookup.name} runs out on {moment(deadline)}, and then `{then}` applies."
            elif deadline <= wait.until:
                yield f"Its wait for {lookup.name} ran out, so `{then}` applied."

    def _read(self) -> list[Found]:
        """The row as it was before each time that it was replaced."""
        past = Past.of(self.fact)
        moves = template(
            "inspection/moves_of_row",
            replaced=having(past.replaced, {part: self.row[part.name] for part in past.identity}),
            audit=AUDIT,
            created_audit_key=self.row["created_audit_key"],
        )
        aliased = (part for link in self.fact.links if link.aliases for part in link.key)
        return self.reader.fetch(
            moves, [*_COLUMNS, *self.fact.member_keys, *aliased], last_by=["_replaced_key"]
        )

    def _wait(self, moves: list[Found]) -> Wait | None:
        since = self.row["_received_at"]
        if self.row["_state"] == "queued":
            return Wait(since, None, self.row["_reason"])
        # A replay starts the wait again.
        waits = [move for move in moves if move["_state"] == "queued" and move["_replaced_at"] >= since]
        return Wait(since, waits[-1]["_replaced_at"], waits[-1]["_reason"]) if waits else None

    def _rekeyings(self, moves: list[Found]) -> Iterator[Rekeying]:
        for move, later in pairwise([*moves, self.row]):
            if not {move["_state"], later["_state"]} <= {"active", "superseded"}:
                continue
            for column in (key.name for key in self.fact.member_keys if move[key.name] != later[key.name]):
                cause = self._cause(column, move, later) if move["_operation"] == "load" else None
                yield Rekeying(
                    move["_replaced_at"], move["_operation"], column, move[column] or UNKNOWN, cause
                )

    def _cause(self, column: str, move: Found, later: Found) -> Origin | None:
        """The last record that the member had received by then, unless an alias led to another member."""
        for link in self.fact.links:
            if column in (link.surrogate_key, link.profile_key):
                dimension = link.target
                parts = [(later if link.aliases else self.row)[part.name] for part in link.key]
                if link.aliases and parts != [move[part.name] for part in link.key]:
                    return None
                key = dict(zip(dimension.key, parts, strict=True))
                known = where(having(dimension.records, key), "audit_key < $then", then=move["_replaced_key"])
                return next(map(origin, self.reader.placed(dimension, known, (), limit=1)), None)
        return None
