"""A new column gets its values for old rows from the files that are still there."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.ledger import GONE, SET_ASIDE, Ledger
from lateetl_assets.dimensions.records import as_records
from lateetl_assets.dimensions.snapshots import add_snapshot, hand_on_snapshot
from lateetl_assets.evolution.diff import TableChange, declared_name
from lateetl_assets.evolution.reshaping import stored_columns
from lateetl_assets.intake.contract import Delivery, Staged
from lateetl_assets.intake.intake import Intake
from lateetl_assets.loading.receiving import stored_snapshots
from lateetl_assets.loading.storing import sort_rows
from lateetl_assets.loading.warnings import rows as counted
from lateetl_assets.model.column import FROM_PATH
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.tables import POSITION, DimensionTable
from lateetl_assets.model.types import BOOLEAN, INTEGER, TableColumn, table_columns
from lateetl_assets.warehouse.engine import Row, values
from lateetl_assets.warehouse.relations import among, where
from lateetl_assets.warehouse.sql import (
    Sql,
    Value,
    cast,
    comparable,
    constant,
    select,
    sql,
    template,
    text,
    union_all,
)

# For each loaded delivery: the key under which its path is read now, and whether the bytes are the same.
_READINGS = table_columns(datafeed_key=INTEGER, reading_key=INTEGER, is_same=BOOLEAN)


class Rereading:
    def __init__(self, change: TableChange, ledger: Ledger, intake: Intake, stack: ExitStack) -> None:
        """Stages the files, so it is made outside the transaction. They stay staged as long as `stack`."""
        self._change, self._ledger = change, ledger
        self._readings: list[Row] = []
        self._batches: list[tuple[Feed, Staged]] = []
        self.warnings: list[str] = []
        for feed in (lenient(each) for each in change.new.feeds if each.inline is None):
            if deliveries := list(self._still_there(feed, intake)):
                staged = stack.enter_context(intake.stage(feed, deliveries))
                self._batches.append((feed, staged))
                for key, reason in staged.refusals.items():
                    self.warnings.append(f"{ledger.datafeeds[key].path} could not be read again: {reason}")

    def filled(self, stored: Sql, execution: Execution) -> Sql:
        """Stored rows, in their new columns, with the values that the files have for them."""
        change, engine = self._change, execution.engine
        compared = [each for each in change.new.given if each not in change.reread and _is_of_the_line(each)]
        if not (read := self._read([*compared, *change.reread], execution)):
            return self._with_values(stored, None, execution)
        matches = template(
            "evolution/match_reread",
            stored=stored,
            read=read,
            readings=values(_READINGS, self._readings),
            gone=where(GONE, "table_name = $name", name=text(change.new.name)),
            compared=comparable(compared),
            value=[f"_value_{number}" for number, _ in enumerate(compared)],
            wanted=change.reread,
        )
        return self._with_values(stored, engine.work_table("reread", matches).name, execution)

    def redo_snapshots(self, execution: Execution) -> None:
        """Only a snapshot's differences were stored, and with a new column there may be more of them."""
        dimension, engine = self._change.new, execution.engine
        if not (isinstance(dimension, DimensionTable) and dimension.declared.snapshot):
            return
        unchecked = replace(dimension, declared=dimension.declared.model_copy(update={"max_deleted": 1}))
        snapshots = stored_snapshots(dimension, self._ledger)
        unchanged = {key for key, _, is_same in self._readings if is_same}
        set_aside = where(SET_ASIDE, "table_name = $name", name=text(dimension.name))
        for feed, rows, keys in self._rows(execution):
            for snapshot in sorted(snapshots[key] for key in unchanged & keys):
                others = [each for each in snapshots.values() if each != snapshot]
                own = where(rows, "datafeed_key = $key", key=snapshot.datafeed_key)
                good = template("evolution/except_set_aside", rows=own, set_aside=set_aside)
                rejected = among(own, POSITION, where(set_aside, "state = 'rejected'"))
                hand_on_snapshot(dimension, snapshot, others, execution)
                doomed = "DELETE FROM $records WHERE datafeed_key = $key"
                engine.run(sql(doomed, records=dimension.records, key=snapshot.datafeed_key))
                records = as_records(dimension, feed, good, execution)
                add_snapshot(unchecked, snapshot, others, records, rejected, execution)

    def _still_there(self, feed: Feed, intake: Intake) -> Iterator[Delivery]:
        by_path: dict[str, list[int]] = {}
        for receipt in self._ledger.receipts(feed.table, "loaded"):
            if (datafeed := self._ledger.datafeeds[receipt.datafeed_key]).source == feed.source_name:
                by_path.setdefault(datafeed.path, []).append(datafeed.key)
        retracted = {
            self._ledger.datafeeds[each.datafeed_key].checksum
            for each in self._ledger.receipts(feed.table, "retracted")
        }
        for landed in intake.offered(feed):
            keys = by_path.get(landed.path)
            if not keys:
                continue
            checksum = intake.checksum(feed, landed)
            if checksum not in retracted or checksum == self._ledger.datafeeds[keys[-1]].checksum:
                # A table's rows have no lasting order, so they are only ever matched by their values.
                self._readings += [
                    (key, keys[-1], feed.source.is_files and self._ledger.datafeeds[key].checksum == checksum)
                    for key in keys
                ]
                yield Delivery(keys[-1], landed, checksum)

    def _rows(self, execution: Execution) -> Iterator[tuple[Feed, Sql, set[int]]]:
        """Each feed's rows and datafeed keys. A rejected row still has the fields that could be read."""
        for feed, staged in self._batches:
            if staged.rows is not None:
                rows = sort_rows(self._change.new, staged, execution)
                yield feed, union_all(filter(None, [rows.good, rows.bad])), set(rows.count_by_delivery)

    def _read(self, columns: list[TableColumn], execution: Execution) -> Sql | None:
        named: dict[str, Value] = {column.name: column for column in (*POSITION, *columns)}
        parts = [select(named, rows) for _, rows, _ in self._rows(execution)]
        return union_all(parts) if parts else None

    def _with_values(self, stored: Sql, matches: str | None, execution: Execution) -> Sql:
        change = self._change
        fallback = [_fallback(change, column) for column in change.reread]
        wanted = {column.name for column in change.reread}
        kept = [column for column in stored_columns(change.new) if column.name not in wanted]
        found = matches or where(stored, "false")
        holes: dict[str, Value] = {"stored": stored, "matches": found}
        if left := execution.engine.value(template("evolution/count_unmatched", **holes)):
            names = ", ".join(map(declared_name, change.reread))
            self.warnings.append(f"{names} could not be read for {counted(left)} that no file has any more")
        return template("evolution/fill_reread", kept=kept, wanted=change.reread, fallback=fallback, **holes)


def lenient(feed: Feed) -> Feed:
    """Old files may lack a new column, and no rule that is new since then takes a stored row out."""
    fields = tuple(replace(field, optional=True, bounds=None) for field in feed.fields)
    return replace(feed, fields=fields, filter=None, adjusted=None, values=None, expectations=())


def _fallback(change: TableChange, column: TableColumn) -> Sql:
    """What a row gets when no file has it any more."""
    if column in change.origins:
        return sql("stored.$column", column=column)
    field = next((field for field in change.new.feeds[-1].fields if field.name == column.name), None)
    if field is None:
        # The signature of a group that has no entries.
        return text("")
    is_constant = not (
        column.type.is_time and (field.default == FROM_PATH or column.type.kind == "timestamp")
    )
    return cast(constant(field.default if is_constant else None), column.type)


def _is_of_the_line(column: TableColumn) -> bool:
    """One line of a file may be stored as several observed values."""
    return column.name not in ("_name", "_value", "_number")
