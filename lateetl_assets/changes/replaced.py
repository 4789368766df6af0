"""How a table's past is kept: only the rows that were replaced.

A stored row's audit key says which execution wrote it. A row that was since written again or removed is in
`lateetl_replaced_<name>`, with the execution that did so. A first load therefore writes nothing more.
"""

from dataclasses import dataclass

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.audit.indicators import KEYS_PER_EXECUTION
from lateetl_assets.facts.stored import public_columns, recall
from lateetl_assets.model.layout import Columns, keys_named
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.model.types import INTEGER, TEXT, TableColumn, table_columns
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, cast, select, template
from lateetl_assets.warehouse.state import State

# In the state of an upgraded warehouse: the change key of its opening balance.
FIRST_CHANGE_KEY = "first change key"


def first_change_key(state: State) -> int:
    return int(state.get(FIRST_CHANGE_KEY, 0))


def last_change_key(state: State) -> int:
    """Every change so far has this key or a lower one, and every later change a higher one."""
    return state.highest_key(AUDIT) * KEYS_PER_EXECUTION


@dataclass(frozen=True)
class Past:
    table: StarTable
    # The table that holds the rows as they are now, what tells them apart, and their audit key.
    present: str
    identity: Columns
    stamp: str

    @classmethod
    def of(cls, table: StarTable) -> "Past":
        if isinstance(table, FactTable):
            return cls(table, table.rows, table.identity, "audit_key")
        return cls(table, table.table, keys_named(table.surrogate_key), "updated_audit_key")

    @property
    def replaced(self) -> str:
        return f"lateetl_replaced_{self.table.name}"

    @property
    def successor(self) -> Columns:
        """The identity of the row that took a replaced row's place in the public table."""
        return tuple(TableColumn(f"_next_{n}", each.type) for n, each in enumerate(self.identity))

    @property
    def marks(self) -> Columns:
        return (*table_columns(_replaced_key=INTEGER, _cause=TEXT), *self.successor)

    @property
    def columns(self) -> Columns:
        return (*self.table.columns, *self.marks)

    @property
    def public_columns(self) -> dict[str, Value]:
        if isinstance(self.table, FactTable):
            return public_columns(self.table)
        return {column.name: column for column in self.table.columns}

    def public(self, rows: Value) -> Sql:
        """Those of the present or replaced rows that the public table shows, or showed."""
        return where(rows, "_state = 'active'" if isinstance(self.table, FactTable) else "true")

    def rows_at(self, key: int) -> Sql:
        """The rows worth keeping, as they were once the execution with this key had ended."""
        tables = {"present": self.present, "replaced": self.replaced, "stamp": self.stamp}
        return template(
            "changes/rows_at", column=self.table.columns, next_key=key + KEYS_PER_EXECUTION, **tables
        )

    def worth_keeping(self, present: Value) -> Sql:
        """`explain` tells of waits and of superseded rows too."""
        is_fact = isinstance(self.table, FactTable)
        return where(present, "_state IN ('active', 'superseded', 'queued')" if is_fact else "true")

    def whole(self, present: Sql) -> Sql:
        """With their natural keys, which must outlast the members' versions."""
        return recall(self.table, present) if isinstance(self.table, FactTable) else present

    def marked(self, rows: Value, key: int) -> Sql:
        """Rows as replaced by the execution with this key."""
        marks: dict[str, Value] = {mark.name: cast(None, mark.type) for mark in self.marks}
        return select(marks | {"_replaced_key": key}, rows, keep_all=True)
