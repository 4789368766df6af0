"""One execution of one table's load, and its rows in dim_audit."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from time import monotonic
from uuid import uuid4

from lateetl_assets.audit.indicators import KEYS_PER_EXECUTION, Indicator
from lateetl_assets.model.clock import utc_now
from lateetl_assets.model.types import BOOLEAN, INTEGER, TEXT, TIMESTAMP, table_columns
from lateetl_assets.version import __version__
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import Sql, Value, sql
from lateetl_assets.warehouse.state import State, TableState

AUDIT = "dim_audit"
# They are set on the execution's own row alone, so that they add up.
EXECUTION_COUNTS = ("rows_received", "rows_rejected", "rows_written")
AUDIT_COLUMNS = table_columns(
    audit_key=INTEGER,
    execution_key=INTEGER,
    run_id=TEXT,
    module=TEXT,
    operation=TEXT,
    started_at=TIMESTAMP,
    finished_at=TIMESTAMP,
    error=TEXT,
    **dict.fromkeys(EXECUTION_COUNTS, INTEGER),
    row_count=INTEGER,
    model_version=TEXT,
    code_version=TEXT,
    **{str(indicator.name): BOOLEAN for indicator in Indicator},
)


@dataclass(frozen=True)
class Run:
    """One call of a command, or one Dagster run."""

    operation: str = "load"
    id: str = field(default_factory=lambda: str(uuid4()))
    # Zone-less UTC. Everything in the run that depends on the time uses this one.
    now: datetime = field(default_factory=utc_now)
    # Says which checks stop the run. They are in a later package, whose `gated` sets this.
    failed_checks: Callable[[Warehouse, datetime], list[str]] = field(default=lambda *_: [], repr=False)
    # Sources with a cursor are compared whole, whether or not that is due.
    reconcile: bool = False


class Execution:
    def __init__(self, warehouse: Warehouse, run: Run, name: str, module: str) -> None:
        self.warehouse, self.run, self.name, self.module = warehouse, run, name, module
        # Its first audit key. Each later execution has higher keys, which makes them a watermark.
        self.key = (warehouse.state.highest_key(AUDIT) + 1) * KEYS_PER_EXECUTION
        self.table_state: TableState = warehouse.state.of(name)
        self.counts: Counter[str] = Counter()
        # New fact rows that are written only once they have been judged with their rivals.
        self.pending: list[Sql] = []
        # Stored rows that went, or came into or out of force. Their members or units are worked out again.
        self.touched: list[Value] = []
        # Audit key -> how many rows were stamped with it.
        self._stamped: Counter[int] = Counter()
        self._started = monotonic()

    @property
    def engine(self) -> Engine:
        return self.warehouse.engine

    @property
    def state(self) -> State:
        return self.warehouse.state

    def has_changed(self, input_name: str) -> bool:
        return self.state.is_behind(self.name, input_name)

    def stamped(self, rows_by_audit_key: Mapping[int, int]) -> None:
        self._stamped.update(rows_by_audit_key)

    def stamps_on(self, table: str, audit_column: str) -> dict[int, int]:
        """The combinations of indicators that this execution left on a table, and on how many rows."""
        query = "SELECT $stamp, count(*) FROM $table WHERE $stamp >= $first GROUP BY $stamp"
        return dict(self.engine.rows(sql(query, table=table, stamp=audit_column, first=self.key)))

    def count_written(self, table: str, audit_column: str) -> int:
        self.stamped(found := self.stamps_on(table, audit_column))
        self.counts["rows_written"] += (written := sum(found.values()))
        return written

    def record(self, error: str | None = None) -> None:
        finished_at = self.run.now + timedelta(seconds=monotonic() - self._started)
        about = (self.key, self.run.id, self.module, self.run.operation, self.run.now, finished_at, error)
        versions = (self.warehouse.star.version, __version__)
        rows = [
            (
                audit_key,
                *about,
                *(self.counts[name] if audit_key == self.key else None for name in EXECUTION_COUNTS),
                self._stamped[audit_key],
                *versions,
                *(bool((audit_key - self.key) & indicator) for indicator in Indicator),
            )
            for audit_key in sorted({self.key, *self._stamped})
        ]
        self.engine.insert_values(AUDIT, AUDIT_COLUMNS, rows)
        self.state.issue_keys(AUDIT, 1)
