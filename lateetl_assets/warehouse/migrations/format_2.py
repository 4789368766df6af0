"""Format 2 knows the series of each delivery, and which of its editions each row stood in.

Format 1 noted the rows that a path no longer had, but not those of logs and snapshots. Those are worked out.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate, groupby, pairwise
from typing import Any

from lateetl_assets.model.clock import in_utc
from lateetl_assets.model.paths import date_in_path
from lateetl_assets.model.types import BOOLEAN, INTEGER, TEXT, TIMESTAMP, table_columns
from lateetl_assets.warehouse.engine import Engine, Row
from lateetl_assets.warehouse.migrations.format_2_changes import start_changes
from lateetl_assets.warehouse.migrations.format_2_text import normalise_text
from lateetl_assets.warehouse.migrations.stored import key_among, next_audit_key, stored_columns
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, comparable, template, text, union_all
from lateetl_assets.warehouse.state import State

_RECEIPT_COLUMNS = table_columns(
    table_name=TEXT,
    datafeed_key=INTEGER,
    source=TEXT,
    home=TEXT,
    series=INTEGER,
    edition=INTEGER,
    received_at=TIMESTAMP,
    dated=TIMESTAMP,
    extended_key=INTEGER,
    is_partial=BOOLEAN,
    content=TEXT,
    content_size=INTEGER,
    stamp=TEXT,
    audit_key=INTEGER,
    status=TEXT,
    received=INTEGER,
    repeated=INTEGER,
    gone=INTEGER,
    refusal=TEXT,
)
_POSITION = table_columns(table_name=TEXT, datafeed_key=INTEGER, _line=INTEGER)
_ABSENCE_COLUMNS = (
    *_POSITION,
    *table_columns(
        successor_key=INTEGER, noted_key=INTEGER, ended_key=INTEGER, is_gone=BOOLEAN, is_torn=BOOLEAN
    ),
)
_REPEAT_COLUMNS = (*_POSITION, *table_columns(first_key=INTEGER, first_line=INTEGER, length=INTEGER))
_SUCCESSOR_COLUMNS = table_columns(datafeed_key=INTEGER, successor_key=INTEGER)
_SERIES_COLUMNS = table_columns(datafeed_key=INTEGER, series=INTEGER)
_LEAVING_COLUMNS = table_columns(series=INTEGER, successor_key=INTEGER, low=INTEGER, high=INTEGER)
_SNAPSHOTS, _EVERY_LINE = 0, 1 << 40


@dataclass
class _Receipt:
    table: str
    key: int
    source: str
    path: str
    size: int
    checksum: str
    received_at: datetime
    audit_key: int
    status: str
    received: int
    repeated: int
    gone: int
    refusal: str | None
    series: int = 0
    is_copy: bool = False

    @property
    def dated(self) -> datetime | None:
        return date_in_path(self.path)

    @property
    def is_adopted(self) -> bool:
        return self.path.endswith("(adopted)")

    @property
    def row(self) -> Row:
        has_content = not (self.path.lower().endswith(".gz") or self.is_adopted)
        content = self.checksum if has_content else ""
        place = (self.table, self.key, self.source, self.path, self.series, self.key, self.received_at)
        counts = (self.audit_key, self.status, self.received, self.repeated, self.gone, self.refusal)
        return (*place, self.dated, None, self.is_copy, content, self.size, "", *counts)


def upgrade(engine: Engine, state: State) -> None:
    normalise_text(engine, state)
    # Format 1 knew only of its last copy, as its path and an audit key.
    state.set("published places", state.get("published", [])[:1])
    receipts = [_Receipt(*row) for row in engine.rows(template("warehouse/migrations/format_1_receipts"))]
    absences, repeats = [template("warehouse/migrations/format_1_absences")], list[Row]()
    for name, own in groupby(receipts, lambda each: each.table):
        table = _Table(name, [*own], engine, state)
        absences += table.upgrade()
        repeats += table.repeats
    for name in (name for name in engine.columns() if name.startswith(("lateetl_rows_", "lateetl_records_"))):
        engine.allow_states(name)
    engine.upgrade_table(
        "lateetl_gone",
        _ABSENCE_COLUMNS,
        template("warehouse/migrations/format_2_absences", found=union_all(absences)),
    )
    engine.upgrade_table("lateetl_repeats", _REPEAT_COLUMNS, engine.listed(_REPEAT_COLUMNS, repeats))
    state.set("forgotten members", [*_requests_to_forget(state)])
    rows = [each.row for each in receipts]
    engine.upgrade_table("lateetl_receipts", _RECEIPT_COLUMNS, engine.listed(_RECEIPT_COLUMNS, rows))
    start_changes(engine, state)


def _requests_to_forget(state: State) -> Iterator[dict[str, object]]:
    """Format 1 knew a forgotten member only by its dimension and its key."""
    for name, keys in state.get("forgotten members", {}).items():
        declared = state.get("model").get("dimensions", {}).get(name, {})
        columns = declared.get("key", [])
        headers = [declared["columns"][each].get("from") or each for each in columns]
        about = {"dimension": name, "source": declared.get("source"), "columns": columns, "headers": headers}
        yield from (about | {"key": key} for key in keys if len(key) == len(columns))


class _Table:
    def __init__(self, name: str, receipts: list[_Receipt], engine: Engine, state: State) -> None:
        self._name, self._receipts, self._engine, self._state = name, receipts, engine, state
        self._model: dict[str, Any] = state.get("model")
        self._fact = self._model.get("facts", {}).get(name, {})
        self._dimension = self._model.get("dimensions", {}).get(name, {})
        self._loaded = [each for each in receipts if each.status == "loaded"]
        self._own = state.get(f"table {name}", {})
        self._set_aside = where("lateetl_set_aside", "table_name = $name", name=text(name))
        self.repeats: list[Row] = []

    def upgrade(self) -> list[Sql]:
        """Gives the absences that format 1 did not note."""
        is_snapshot = self._dimension.get("snapshot") or self._fact.get("replace_by") == "snapshot"
        firsts: dict[tuple[str, str], int] = {}
        for each in self._receipts:
            is_own_series = not is_snapshot or each.is_adopted
            path = each.source, each.path
            first = each.key if each.status == "refused" else firsts.setdefault(path, each.key)
            each.series = first if is_own_series else _SNAPSHOTS
        absences: list[Sql] = []
        if is_snapshot and self._successors:
            absences = [self._of_fact_snapshots()] if self._fact else self._of_dimension_snapshots()
        elif self._fact.get("append_only") and not self._fact.get("replace_by"):
            absences = [self._of_log()]
        self._leave_to_next_load()
        return absences

    def _leave_to_next_load(self) -> None:
        """Filtered rows now supersede, only active lines have shares, and a member deleted at once exists."""
        records = f"lateetl_records_{self._name}"
        has_deletions = self._dimension.get("deleted") and self._engine.has_rows(
            where(records, "_is_deleted")
        )
        if has_deletions or (not self._dimension and self._own.get("counts", {}).get("deleted")):
            self._own["has_blank_deletions"] = True
        if has_deletions or any("allocate" in each for each in self._fact.get("columns", {}).values()):
            self._own["needs_rebuild"] = True
        # A reference now follows the history of its dimension.
        if self._dimension.get("references"):
            self._own["needs_rebuild"] = True
        if self._fact.get("grain") and self._own.get("filtered"):
            self._own["replay_before"] = next_audit_key(self._state)
        self._own["repeated"] = sum(each.repeated for each in self._loaded)
        self._state.set(f"table {self._name}", self._own)

    @property
    def _successors(self) -> list[tuple[_Receipt, _Receipt | None]]:
        """Each snapshot, with the next of its source."""
        snapshots = [each for each in self._loaded if each.series == _SNAPSHOTS]
        ordered = sorted(snapshots, key=lambda each: (each.source, each.dated, each.key))
        by_source = ([*own, None] for _, own in groupby(ordered, lambda each: each.source))
        return [(each, later) for own in by_source for each, later in pairwise(own) if each]

    def _next_keys(self) -> Sql:
        pairs = [(each.key, later and later.key) for each, later in self._successors]
        return self._engine.listed(_SUCCESSOR_COLUMNS, pairs)

    def _of_fact_snapshots(self) -> Sql:
        """Every row of every snapshot was stored."""
        rows = f"lateetl_rows_{self._name}"
        names = {each.name.lower() for each in stored_columns(self._engine, rows)}
        given = (
            f"{name}_original" if f"{name.lower()}_original" in names else name
            for name in self._fact["grain"]
        )
        return template(
            "warehouse/migrations/format_1_fact_snapshots",
            table=text(self._name),
            rows=rows,
            set_aside=self._set_aside,
            successors=self._next_keys(),
            grain=[*given, *{"_source"} & names],
        )

    def _of_dimension_snapshots(self) -> list[Sql]:
        """Only differences were stored. Those that restated a member stood on line 0, as deletions do."""
        records, first = f"lateetl_records_{self._name}", self._successors[0][0]
        columns = stored_columns(self._engine, records)
        key = key_among(columns, self._dimension["key"], self._dimension.get("ignore_case", False))
        source = self._model.get("sources", {}).get(first.source, {})
        zone = source.get("timezone") or self._model.get("timezone", "UTC")
        assert first.dated
        holes: dict[str, Value] = {
            "records": records,
            "successors": self._next_keys(),
            "set_aside": self._set_aside,
        }
        changed = ("datafeed_key", "_line", "_effective_at", "_snapshot_at", "_state")
        renumbered = template(
            "warehouse/migrations/format_1_snapshot_records",
            key=comparable(key),
            kept=[each for each in columns if each.name not in changed],
            part=key,
            first_key=first.key,
            first_at=in_utc(first.dated, zone),
            **holes,
        )
        self._engine.upgrade_table(records, columns, renumbered)
        lines = template(
            "warehouse/migrations/format_1_count_lines", records=records, set_aside=self._set_aside
        )
        stored: dict[int, int] = dict(self._engine.rows(lines))
        for each, _ in self._successors:
            each.received = max(each.received, stored.get(each.key, 0))
            each.repeated = each.received - stored.get(each.key, 0)
        self._own["received"] = sum(each.received for each in self._loaded)
        absences = template(
            "warehouse/migrations/format_1_dimension_snapshots",
            table=text(self._name),
            key=comparable(key),
            **holes,
        )
        return [absences]

    def _of_log(self) -> Sql:
        """Only the number of repeats was kept. A log drops its oldest rows, so they are the newest."""
        originals: dict[tuple[str, str], _Receipt] = {}
        for each in self._loaded:
            original = originals.setdefault((each.source, each.checksum), each)
            if original.path != each.path and each.repeated == each.received > 0:
                self._link_copy(each, original)
        editions = sorted((each for each in self._loaded if not each.is_copy), key=lambda each: each.series)
        leaving = [row for _, own in groupby(editions, lambda each: each.series) for row in _leaving([*own])]
        return template(
            "warehouse/migrations/format_1_log",
            table=text(self._name),
            rows=f"lateetl_rows_{self._name}",
            set_aside=self._set_aside,
            series=self._engine.listed(_SERIES_COLUMNS, [(each.key, each.series) for each in editions]),
            leaving=self._engine.listed(_LEAVING_COLUMNS, leaving),
        )

    def _link_copy(self, copy: _Receipt, original: _Receipt) -> None:
        """What came to the copy's path later goes with it."""
        earlier = [
            each for each in self._loaded if each.series == original.series and each.key <= original.key
        ]
        grown = earlier[max(n for n, each in enumerate(earlier) if n == 0 or not each.repeated) :]
        self.repeats += [(self._name, copy.key, 1, each.key, 1, _EVERY_LINE) for each in grown]
        for each in (each for each in self._receipts if each.path == copy.path and each.key >= copy.key):
            each.series, each.is_copy = original.series, True


def _leaving(editions: list[_Receipt]) -> Iterator[Row]:
    """For each edition, the range of the series' rows that are not seen again from there on."""
    before = accumulate((each.received - each.repeated for each in editions), initial=0)
    dropped = [max(count - each.repeated, 0) for count, each in zip(before, editions, strict=False)]
    for_good = [*accumulate(reversed(dropped), min)][::-1]
    for each, (low, high) in zip(editions[1:], pairwise(for_good), strict=True):
        if low < high:
            yield each.series, each.key, low, high
