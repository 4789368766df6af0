"""The one way by which stored facts and versions are written, so that no step can forget to leave a trace.

Every statement of a transaction passes through here. Before one that writes such a table, the rows that it
would replace are kept, and whatever it writes gets the audit key of the execution under way.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lateetl_assets.audit.execution import Execution, Run
from lateetl_assets.audit.indicators import KEYS_PER_EXECUTION
from lateetl_assets.changes.causes import name_causes
from lateetl_assets.changes.companions import Companion, companions
from lateetl_assets.changes.replaced import Past, last_change_key, restamped
from lateetl_assets.changes.writes import pass_through, rows_added_by, rows_replaced_by, target_of
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import not_among, where
from lateetl_assets.warehouse.sql import Sql

# The module in dim_audit of changes that are no part of a table's load.
CLEAN_UP = "clean-up"


@contextmanager
def tracing(warehouse: Warehouse, run: Run) -> Iterator[None]:
    """For the length of one transaction."""
    trace = _Trace(warehouse, run)
    with warehouse.engine.writing_through(trace.write):
        yield
    trace.conclude()


class _Trace:
    def __init__(self, warehouse: Warehouse, run: Run) -> None:
        self._warehouse, self._run, self._engine = warehouse, run, warehouse.engine
        self._pasts = {past.present: past for past in map(Past.of, warehouse.star.tables.values())}
        self._companions = {each.table: each for each in companions(warehouse.star)}
        # By the key of each execution: the tables that it wrote.
        self._written: dict[int, set[Past]] = {}
        # Where rows were replaced, and whether the table was being worked out again for a changed model.
        self._replaced: dict[tuple[Past, int], bool] = {}

    @property
    def _key(self) -> int:
        return last_change_key(self._warehouse.state) + KEYS_PER_EXECUTION

    def write(self, statement: Sql, carry_out: Callable[[Sql], int]) -> int:
        target = target_of(statement) or ""
        if companion := self._companions.get(target):
            self._note(companion, statement)
        if (past := self._pasts.get(target)) is None:
            return carry_out(statement)
        key = self._key
        kept = self._keep(past, statement, key)
        pass_through(statement, past.stamp, lambda stamp: restamped(stamp, key))
        if (written := carry_out(statement)) or kept:
            self._written.setdefault(key, set()).add(past)
        return written

    def conclude(self) -> None:
        for (past, key), is_rebuilt in self._replaced.items():
            name_causes(past, key, self._engine, is_rebuilt=is_rebuilt)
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

    def _keep(self, past: Past, statement: Sql, key: int) -> int:
        """A row that this execution wrote itself was never seen, and a table with no counts has no other."""
        state = self._warehouse.state.of(past.table.name)
        if not state.counts or (rows := rows_replaced_by(statement)) is None:
            return 0
        rows = where(rows, "$stamp < $key", stamp=past.stamp, key=key)
        if (past, key) in self._replaced:
            # An engine may try a write again in another way.
            rows = not_among(rows, past.identity, where(past.replaced, "_replaced_key = $key", key=key))
        if kept := self._engine.insert(
            past.replaced, past.columns, past.marked(past.worth_keeping(rows), key)
        ):
            self._replaced[past, key] = state.needs_rebuild
        return kept
