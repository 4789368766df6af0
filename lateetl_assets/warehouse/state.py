"""What a load must remember about each table, so that the next one need not look at its rows."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from lateetl_assets.model.tables import StarTable
from lateetl_assets.model.types import TEXT, table_columns
from lateetl_assets.warehouse.engine import Engine, values
from lateetl_assets.warehouse.sql import sql

STATE = "lateetl_state"
STATE_COLUMNS = table_columns(name=TEXT, value=TEXT)


@dataclass
class TableState:
    # The first audit key of the last execution that changed what other tables look up here.
    changed_key: int = 0
    # Changes to this table's inputs are dealt with up to, but not including, this audit key.
    seen_key: int = 0
    # When the next queued row runs out of max_wait, in ISO format.
    next_expiry: str | None = None
    # The model changed in a way that calls for every row to be worked out again.
    needs_rebuild: bool = False
    # Rows that were set aside before this audit key are yet to be read as the model now reads them.
    replay_before: int | None = None
    # The model changed which of its rows count as the same, so its series are yet to be gone through again.
    is_doubted: bool = False
    # Format 1 kept nothing of a deletion but what identifies it.
    has_blank_deletions: bool = False
    # For each source with a cursor: how far it has been read.
    bookmarks: dict[str, dict[str, Any]] = field(default_factory=dict)
    has_retired_versions: bool = False
    has_long_histories: bool = False
    failure: str | None = None
    # Why each path is refused.
    refusals: dict[str, str] = field(default_factory=dict)
    # The time of the last execution that had work, in ISO format.
    loaded_at: str | None = None
    # Of the stored rows or versions, by state.
    counts: dict[str, int] = field(default_factory=dict)
    # From the ledger: every row received, and those of them that are not stored as typed rows.
    received: int = 0
    repeated: int = 0
    rejected: int = 0
    filtered: int = 0

    @property
    def totals(self) -> dict[str, int]:
        """The figures that users see. For a fact, they include every term of the row accounting."""
        stored = {name: count for name, count in self.counts.items() if not name.startswith("_")}
        return {
            "received": self.received,
            **stored,
            "duplicate": stored.get("duplicate", 0) + self.repeated,
            "discarded": stored.get("discarded", 0) + self.filtered,
            "rejected": self.rejected + self.counts.get("_circular", 0),
        }


class State:
    """Named JSON values. They are written in the same transaction as the rows that they describe."""

    def __init__(self, engine: Engine, *, exists: bool = True) -> None:
        self._engine = engine
        self._values: dict[str, str] = {}
        self._unsaved: set[str] = set()
        if exists:
            self.reload()

    def reload(self) -> None:
        self._values = dict(self._engine.rows(sql("SELECT name, value FROM $state", state=STATE)))
        self._unsaved.clear()

    def copy(self) -> "State":
        twin = State(self._engine, exists=False)
        twin._values, twin._unsaved = dict(self._values), set(self._unsaved)
        return twin

    def get(self, name: str, default: Any = None) -> Any:
        return json.loads(self._values[name]) if name in self._values else default

    def set(self, name: str, value: object) -> None:
        if (encoded := json.dumps(value)) != self._values.get(name):
            self._values[name] = encoded
            self._unsaved.add(name)

    def save(self) -> None:
        if rows := [(name, self._values[name]) for name in sorted(self._unsaved)]:
            self._engine.replace(STATE, STATE_COLUMNS, ["name"], values(STATE_COLUMNS, rows))
            self._unsaved.clear()

    def of(self, table: str) -> TableState:
        return TableState(**self.get(f"table {table}", {}))

    def put(self, table: str, state: TableState) -> None:
        self.set(f"table {table}", asdict(state))

    def is_behind(self, name: str, input_name: str) -> bool:
        """Whether a table that this one looks things up in has changed since this one last loaded."""
        return 0 < self.of(input_name).changed_key >= self.of(name).seen_key

    def obstacle(self, table: StarTable) -> str | None:
        """Why a table must wait. With an input incomplete, policies would hit the wrong rows."""
        for needed in table.inputs:
            state = self.of(needed.name)
            if state.refusals:
                return f"{needed.name} has a refused file, {next(iter(state.refusals))}"
            if state.failure:
                return f"the last load of {needed.name} failed"
            if obstacle := self.obstacle(needed):
                return obstacle
        return None

    def highest_key(self, table: str) -> int:
        """The highest key ever issued. The table cannot tell, because rows leave it."""
        return int(self.get(f"highest key of {table}", 0))

    def issue_keys(self, table: str, count: int) -> None:
        if count:
            self.set(f"highest key of {table}", self.highest_key(table) + count)
