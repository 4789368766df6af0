"""The one way by which stored facts and versions are written, so that no step can forget to leave a trace.

Every statement of a transaction passes through here. Before one that writes such a table, the rows that it
would replace are put aside, and whatever it writes gets the audit key of the execution under way. They are
stored last, when their causes are known, because DuckDB is slow to update rows that it has just inserted.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from lateetl_assets.audit.execution import Execution, Run
from lateetl_assets.audit.indicators import KEYS_PER_EXECUTION, restamped
from lateetl_assets.changes.causes import with_their_causes
from lateetl_assets.changes.companions import Companion, companions
from lateetl_assets.changes.replaced import Past, last_change_key
from lateetl_assets.changes.writes import pass_through, rows_added_by, rows_replaced_by, tables_in, target_of
from lateetl_assets.model.layout import Columns
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import not_among, where
from lateetl_assets.warehouse.sql import Sql, select, union_all

# The module in dim_audit of changes that are no part of a table's load.
CLEAN_UP = "clean-up"


@contextmanager
def tracing(warehouse: Warehouse, run: Run) -> Iterator[None]:
    """For the length of one transaction."""
    trace = _Trace(warehouse, run)
    with warehouse.engine.writing_through(trace.write):
        yield
    trace.conclude()


@dataclass
class _Aside:
    """The rows of one table that one execution has replaced so far."""

    columns: Columns
    is_rebuilt: bool
    # They read only work tables, so later writes cannot change them.
    parts: list[Sql] = field(default_factory=list)

    @property
    def rows(self) -> Sql:
        return union_all(select({each.name: each for each in self.columns}, part) for part in self.parts)


class _Trace:
    def __init__(self, warehouse: Warehouse, run: Run) -> None:
        self._warehouse, self._run, self._engine = warehouse, run, warehouse.engine
        self._pasts = {past.present: past for past in map(Past.of, warehouse.star.tables.values())}
        self._companions = {each.table: each for each in companions(warehouse.star)}
        # By the key of each execution: the tables that it wrote.
        self._written: dict[int, set[Past]] = {}
        self._aside: dict[tuple[Past, int], _Aside] = {}

    @property
    def _key(self) -> int:
        return last_change_key(self._warehouse.state) + KEYS_PER_EXECUTION

    def write(self, statement: Sql, carry_out: Callable[[Sql], int]) -> int:
        if self._aside:
            # Whoever reads the past, or blanks it, must find all of it.
            self._store(tables_in(statement))
        target = target_of(statement) or ""
        if companion := self._companions.get(target):
            self._note(companion, statement)
        if (past := self._pasts.get(target)) is None:
            return carry_out(statement)
        key = self._key
        is_replacing = self._put_aside(past, statement, key)
        pass_through(statement, past.stamp, lambda stamp: restamped(stamp, key))
        if (written := carry_out(statement)) or is_replacing:
            self._written.setdefault(key, set()).add(past)
        return written

    def conclude(self) -> None:
        self._store({past.replaced for past, _ in self._aside})
        if unaudited := self._written.get(self._key):
            execution = Execution(self._warehouse, self._run, "", CLEAN_UP)
            for past in unaudited:
                execution.count_written(past.present, past.stamp)
            execution.record()

    def _note(self, companion: Companion, statement: Sql) -> None:
        """Its rows are only ever added and deleted."""
        if not self._warehouse.state.of(companion.dimension.name).counts:
            return
        if (deleted := rows_replaced_by(statement)) is not None:
            companion.note(deleted, -1, self._key, self._engine)
        elif companion.is_hierarchy:
            companion.note(rows_added_by(statement), 1, self._key, self._engine)

    def _put_aside(self, past: Past, statement: Sql, key: int) -> bool:
        """A row that this execution wrote itself was never seen, and a table with no counts has no other."""
        state, copy = self._warehouse.state.of(past.table.name), self._engine.copies.get(past.present)
        if not state.counts or (rows := rows_replaced_by(statement, copy)) is None:
            return False
        rows = past.worth_keeping(where(rows, "$stamp < $key", stamp=past.stamp, key=key))
        if aside := self._aside.get((past, key)):
            # An engine may try a write again in another way.
            rows = not_among(rows, past.identity, aside.rows)
        if not copy:
            if not (kept := self._engine.work_table("replaced", past.whole(rows))):
                return False
            rows = where(kept.name, "true")
        aside = self._aside.setdefault((past, key), _Aside(past.table.columns, state.needs_rebuild))
        aside.parts.append(rows)
        return True

    def _store(self, tables: Collection[str]) -> None:
        due = {each: self._aside.pop(each) for each in [*self._aside] if each[0].replaced in tables}
        for (past, key), aside in due.items():
            rows = with_their_causes(past, aside.rows, key, is_rebuilt=aside.is_rebuilt)
            self._engine.insert(past.replaced, past.columns, rows)
