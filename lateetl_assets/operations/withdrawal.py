"""Taking one delivery's rows out of a table.

Later deliveries may lean on them: a snapshot stores only its differences, and a path's next delivery does
not store again the rows that it repeats. What they lean on becomes theirs.
"""

from dataclasses import replace

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.expectations import RESULTS
from lateetl_assets.audit.indicators import flags_of
from lateetl_assets.audit.ledger import (
    GONE,
    GONE_COLUMNS,
    MOVE_COLUMNS,
    MOVES,
    SET_ASIDE,
    SET_ASIDE_COLUMNS,
    Ledger,
    Receipt,
)
from lateetl_assets.dimensions.snapshots import hand_on_snapshot
from lateetl_assets.evolution.reshaping import stored_columns
from lateetl_assets.loading.receiving import stored_snapshots
from lateetl_assets.loading.repeats import is_log
from lateetl_assets.model.tables import POSITION, Columns, DimensionTable, StarTable
from lateetl_assets.warehouse.relations import among, where
from lateetl_assets.warehouse.sql import Sql, Value, comparable, select, sql, template, text, union_all


def later_deliveries(table: StarTable, key: int, ledger: Ledger) -> list[Receipt]:
    """Those that the table has loaded from this delivery's path since."""
    return [each for each in _of_its_path(table, key, ledger) if each.datafeed_key > key]


def heir_of(table: StarTable, key: int, ledger: Ledger) -> Receipt | None:
    """The later delivery of which it is known which of this one's rows it repeated."""
    if not is_log(table):
        return next(iter(later_deliveries(table, key, ledger)), None)
    # A log keeps only counts, which settle it for a delivery that repeated every row before it.
    first_with: dict[str, int] = {}
    for receipt in ledger.receipts(table.name, "loaded"):
        first_with.setdefault(ledger.datafeeds[receipt.datafeed_key].checksum, receipt.datafeed_key)
    rows_before, originals = 0, set(first_with.values())
    for receipt in _of_its_path(table, key, ledger):
        # A copy's rows all count as repeated, whichever file it is a copy of.
        has_all = receipt.datafeed_key in originals and not receipt.gone and receipt.repeated == rows_before
        if receipt.datafeed_key > key and has_all:
            return receipt
        rows_before += receipt.received - receipt.repeated
    return None


def _of_its_path(table: StarTable, key: int, ledger: Ledger) -> list[Receipt]:
    def place(key: int) -> tuple[str, str]:
        return ledger.datafeeds[key].source, ledger.datafeeds[key].path

    return [each for each in ledger.receipts(table.name, "loaded") if place(each.datafeed_key) == place(key)]


class Withdrawal:
    def __init__(self, table: StarTable, datafeed_key: int, ledger: Ledger, execution: Execution) -> None:
        self.table, self.key, self.ledger, self.execution = table, datafeed_key, ledger, execution
        self.engine = execution.engine
        self.stored, self.columns = table.stored, stored_columns(table)
        self._is_own = sql("table_name = $name", name=text(table.name))

    def carry_out(self) -> list[Value]:
        """Gives the rows or records whose units or members must be worked out again."""
        table = self.table
        dropped_by_it = where(GONE, "$is_own AND successor_key = $key", is_own=self._is_own, key=self.key)
        touched = union_all([self._of_delivery(self.stored), among(self.stored, POSITION, dropped_by_it)])
        also = self.engine.work_table("withdrawn", touched).name
        if isinstance(table, DimensionTable) and table.declared.snapshot:
            self._withdraw_snapshot(table)
        else:
            if heir := heir_of(table, self.key, self.ledger):
                self._hand_on(heir)
            self._delete()
        if isinstance(table, DimensionTable) and table.declared.effective_at:
            self._restore_undated(table)
        return [also]

    def _withdraw_snapshot(self, dimension: DimensionTable) -> None:
        snapshots = stored_snapshots(dimension, self.ledger)
        if snapshot := snapshots.pop(self.key, None):
            hand_on_snapshot(dimension, snapshot, list(snapshots.values()), self.execution)
        self._delete()
        key = dimension.key
        absences = template(
            "operations/early_absences", records=self.stored, key=key, compared=comparable(key)
        )
        self.engine.delete(
            self.stored, ["datafeed_key", *key], self.engine.work_table("early", absences).name
        )

    def _delete(self) -> None:
        for name in (self.stored, SET_ASIDE, GONE, MOVES, RESULTS):
            doomed = "DELETE FROM $table WHERE $is_own AND datafeed_key = $key"
            self.engine.run(sql(doomed, table=name, is_own=name == self.stored or self._is_own, key=self.key))
        revived = "DELETE FROM $gone WHERE $is_own AND successor_key = $key"
        self.engine.run(sql(revived, gone=GONE, is_own=self._is_own, key=self.key))

    def _of_delivery(self, table: str, key: int | None = None) -> Sql:
        is_own = table == self.stored or self._is_own
        return where(table, "$is_own AND datafeed_key = $key", is_own=is_own, key=key or self.key)

    def _hand_on(self, successor: Receipt) -> None:
        heir = successor.datafeed_key
        moves = self.engine.work_table(
            "moves",
            template(
                "operations/inherited_lines",
                own=self._lines(self.key),
                heirs=self._lines(heir),
                gone=where(self._of_delivery(GONE), "successor_key = $heir", heir=heir),
            ),
        ).name
        inherited = self._move(self.stored, self.columns, moves, heir)
        inherited += self._move(SET_ASIDE, SET_ASIDE_COLUMNS, moves, heir)
        self._move(GONE, GONE_COLUMNS, moves, heir)
        self._move(MOVES, MOVE_COLUMNS, moves, heir)
        passing = "UPDATE $gone SET successor_key = $heir WHERE $is_own AND successor_key = $key"
        self.engine.run(sql(passing, gone=GONE, heir=heir, is_own=self._is_own, key=self.key))
        self.ledger.write_receipts(
            self.table.name, [replace(successor, repeated=successor.repeated - inherited)]
        )

    def _lines(self, key: int) -> Sql:
        return union_all(
            select({"_line": "_line"}, self._of_delivery(name, key)) for name in (self.stored, SET_ASIDE)
        )

    def _move(self, table: str, columns: Columns, moves: str, heir: int) -> int:
        """Copy the rows to the heir, and say how many of them count as received."""
        received_at = self.ledger.datafeeds[heir].received_at
        new: dict[str, Value] = {"datafeed_key": heir, "_line": "_new_line", "_received_at": received_at}
        # A record with no date of its own took the time of its load.
        undated = "CASE WHEN _effective_at = _received_at THEN $received_at ELSE _effective_at END"
        new["_effective_at"] = sql(undated, received_at=received_at)
        joined = "SELECT own.*, move._new_line FROM $own AS own JOIN $moves AS move ON move._line = own._line"
        rows = sql(joined, own=self._of_delivery(table), moves=moves)
        moved = self.engine.work_table(
            "moved", select({each.name: new.get(each.name, each) for each in columns}, rows)
        )
        self.engine.insert(table, columns, moved.name)
        if table != self.stored:
            return moved.rows
        counting = sql("SELECT count(*) FROM $moved WHERE _state <> 'rejected'", moved=moved.name)
        return int(self.engine.value(counting))

    def _restore_undated(self, dimension: DimensionTable) -> None:
        """Undated records that this delivery replaced count again, unless another one replaces them too."""
        holes: dict[str, Value] = {"records": dimension.records, "key": self.key}
        rivals = template("operations/later_records", compared=comparable(dimension.key), **holes)
        stamp = sql("$first_key + $flags", first_key=self.execution.key, flags=flags_of("audit_key"))
        as_new = select({each.name: each for each in self.columns} | {"audit_key": stamp}, rivals)
        if seen_again := self.engine.work_table("seen_again", as_new):
            self.engine.replace(self.stored, self.columns, [*POSITION, *dimension.key], seen_again.name)
        self.engine.run(sql("UPDATE $records SET _replaced_by = NULL WHERE _replaced_by = $key", **holes))
