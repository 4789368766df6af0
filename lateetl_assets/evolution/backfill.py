"""Stored rows are read as a changed model reads them: from their files, or else from their stored values."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import NamedTuple

from lateetl_assets.audit.absences import absences
from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import OF_DELIVERY, Indicator, flags_of
from lateetl_assets.audit.ledger import SET_ASIDE, SET_ASIDE_COLUMNS, Ledger, Receipt
from lateetl_assets.errors import ModelError
from lateetl_assets.evolution.diff import TableChange
from lateetl_assets.evolution.readings import Reading, lenient
from lateetl_assets.intake.batch import Batch, SourceColumn
from lateetl_assets.intake.contract import Delivery, Landed, Staged
from lateetl_assets.intake.intake import Intake
from lateetl_assets.intake.values.cells import ZONED
from lateetl_assets.intake.values.raw import STORED_KEY
from lateetl_assets.loading.replaying import still_there
from lateetl_assets.loading.stores import store_of
from lateetl_assets.loading.succession import keys_of, of_deliveries
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.layout import POSITION, VALUE_COLUMNS
from lateetl_assets.model.source import Source
from lateetl_assets.model.types import BOOLEAN, INTEGER, TEXT, TIMESTAMP, TableColumn, table_columns
from lateetl_assets.warehouse.relations import among, not_among, where
from lateetl_assets.warehouse.sql import (
    Sql,
    Value,
    cast,
    node,
    numbered,
    select,
    sql,
    template,
    text,
    union_all,
)
from lateetl_assets.words import counted

_FILE_COLUMNS = table_columns(datafeed_key=INTEGER, file_key=INTEGER)
_VERDICT = ("_flags", "_rejection", "_raw", "_is_filtered")
_IS_GOOD = "_line <> 0 AND _state NOT IN ('rejected', 'filtered')"


class _Changed(NamedTuple):
    """Files and tables that have changed since they were delivered, as each model reads them."""

    by_old_model: Staged
    by_new_model: Staged
    # Each delivery's datafeed key, and the one under which what is now at its path is staged.
    keys: list[tuple[int, int]]


@dataclass
class _Evidence:
    """One source's rows, staged as the new model reads them."""

    reading: Reading
    keys: set[int]
    # Files that are as they were delivered, whose lines are the stored lines.
    same: Staged | None = None
    changed: _Changed | None = None
    stored: Staged | None = None


class Backfill:
    def __init__(self, change: TableChange, execution: Execution, intake: Intake, stack: ExitStack) -> None:
        """Stages rows, so it is made outside the transaction. They stay staged as long as `stack`."""
        self._change, self._intake, self._stack = change, intake, stack
        self._execution, self._engine = execution, execution.engine
        self._ledger = Ledger(self._engine)
        self.warnings: list[str] = []
        self.has_set_aside = False
        self._evidence = [
            self._gather(each) for each in change.readings if each.changed or each.filters_differently
        ]

    def out_of_reach(self) -> Iterator[tuple[int, str]]:
        """How many stored rows lack what, with no file to give it."""
        positions = {each.name: each for each in POSITION}
        for evidence in self._evidence:
            read = [select(positions, rows) for rows in self._from_files(evidence, [])]
            stored = self._good_rows(evidence.keys)
            unread = not_among(stored, POSITION, union_all(read)) if read else stored
            if (lacking := evidence.reading.out_of_reach) and (count := self._engine.count(unread)):
                yield count, " and ".join(lacking)
            adjusted = where(unread, "$flag <> 0", flag=flags_of("audit_key", Indicator.is_adjusted))
            if (names := evidence.reading.rounded_otherwise) and (count := self._engine.count(adjusted)):
                yield count, f"the `round` of {' and '.join(names)}"
            for name in self._change.needed_of_deletions:
                holes = {"deleted": self._change.old.declared.deleted, "name": name}
                if count := self._engine.count(where(unread, "$deleted AND $name IS NULL", **holes)):
                    yield count, f"the {name} of a deletion"

    def applied_to(self, stored: Sql, columns: Sequence[TableColumn]) -> Sql:
        """Stored rows, in their new columns, with their new values. Those that turn bad are set aside."""
        change, engine = self._change, self._engine
        if not (found := [each for evidence in self._evidence for each in self._readings(evidence)]):
            found = [self._shaped(where(stored, "false"), {}, is_from_file=False, has_verdict=False)]
        best = template("evolution/best_reading", readings=union_all(found))
        readings = engine.work_table("readings", best).name
        self._warn_of_gaps(readings)
        is_learned = any(isinstance(field.bounds, str) for feed in change.new.feeds for field in feed.fields)
        renewed = OF_DELIVERY & ~(Indicator.failed_expectation | Indicator.is_out_of_bounds * is_learned)
        written = {"_state", "audit_key", *(each.name for each in change.backfilled)}
        rows = template(
            "evolution/backfill",
            stored=stored,
            readings=readings,
            kept=[each for each in columns if each.name not in written],
            wanted=change.backfilled,
            value=[self._value(each) for each in change.backfilled],
            stored_flags=flags_of("audit_key"),
            kept_flags=flags_of("audit_key", ~Indicator(renewed)),
            first_key=self._execution.key,
        )
        bad = where(readings, "_rejection IS NOT NULL OR _is_filtered")
        aside = template(
            "loading/set_aside", bad=bad, table=text(change.new.name), audit_key=self._execution.key
        )
        self.has_set_aside = bool(engine.insert(SET_ASIDE, SET_ASIDE_COLUMNS, aside))
        return self._with_places(rows, columns) if self.has_set_aside else rows

    def _gather(self, reading: Reading) -> _Evidence:
        loaded = self._ledger.of_source(self._change.old.name, reading.old.source_name)
        receipts = [each for each in loaded if not each.is_adopted]
        evidence, feed = _Evidence(reading, keys_of(receipts)), reading.of_files
        if reading.has_same_rows and receipts:
            if same := still_there(feed, self._with_true_lines(feed, receipts), self._ledger, self._intake):
                evidence.same = self._stage(feed, same)
                read = same.keys() - evidence.same.refusals.keys()
                receipts = [each for each in receipts if each.datafeed_key not in read]
            others = [each for each in receipts if each.datafeed_key not in same]
            evidence.changed = self._stage_changed(reading, others)
        if reading.needs_stored_rows and receipts:
            evidence.stored = self._stage_stored(reading, keys_of(receipts))
        return evidence

    def _with_true_lines(self, feed: Feed, receipts: Sequence[Receipt]) -> list[Receipt]:
        """A table has no lines. In format 1, which kept no stamp, a retraction moved rows to other lines."""
        if not feed.source.is_files:
            return []
        retracted = {each.home for each in self._ledger.receipts(self._change.old.name, "retracted")}
        return [each for each in receipts if each.stamp or each.home not in retracted]

    def _stage_changed(self, reading: Reading, receipts: Sequence[Receipt]) -> _Changed | None:
        """The file that is now at a path may still have stored rows, and the old model can recognise them."""
        old = replace(lenient(reading.old), filter=reading.old.filter)
        retracted = self._ledger.receipts(self._change.old.name, "retracted")
        last = {each.home: each.datafeed_key for each in receipts}
        wrong = still_there(reading.of_files, retracted, self._ledger, self._intake).values()
        staged = []
        moved = replace(old, source_name=reading.new.source_name, source=_moved(old, reading.new))
        for feed in (both := (moved, reading.of_files)):
            listed = self._intake.offered(feed, alike=both) if last else []
            offered = {each.path: each for each in listed if each not in wrong}
            if not (files := {key: offered[home] for home, key in last.items() if home in offered}):
                return None
            staged.append(self._stage(feed, files))
        return _Changed(staged[0], staged[1], [(each.datafeed_key, last[each.home]) for each in receipts])

    def _stage(self, feed: Feed, files: Mapping[int, Landed]) -> Staged:
        deliveries = [Delivery(key, landed, "") for key, landed in files.items()]
        staged = self._stack.enter_context(self._intake.stage(feed, deliveries))
        self.warnings += [
            f"{files[key].path} could not be read again: {why}" for key, why in staged.refusals.items()
        ]
        return staged

    def _stage_stored(self, reading: Reading, keys: set[int]) -> Staged:
        feed, names = reading.of_stored_rows
        given = {column.name: column for column in self._change.old.given}
        columns = [SourceColumn(STORED_KEY, STORED_KEY, BOOLEAN.sql)]
        values = {each.name: node(each) for each in POSITION} | {STORED_KEY: node(True)}
        for number, (header, name) in enumerate(names.items()):
            is_time = given[name].type == TIMESTAMP
            columns.append(SourceColumn(header, f"c{number}", ZONED if is_time else given[name].type.sql))
            values[f"c{number}"] = sql("$time AT TIME ZONE 'UTC'", time=name) if is_time else node(name)
        rows = sql("SELECT DISTINCT * FROM $rows AS stored", rows=select(values, self._good_rows(keys)))
        paths = {key: self._ledger.datafeeds[key].path for key in sorted(keys)}
        batch = Batch(rows, tuple(columns), paths, 0)
        staged = self._stack.enter_context(self._intake.stage_stored(feed, batch))
        if why := min(staged.refusals.values(), default=None):
            raise ModelError(f"{feed.table}: its stored rows cannot follow the model: {why}")
        return staged

    def _good_rows(self, keys: set[int]) -> Sql:
        old = self._change.old
        return store_of(old, self._execution).as_given(where(of_deliveries(old.stored, keys), _IS_GOOD))

    def _readings(self, evidence: _Evidence) -> Iterator[Sql]:
        yield from self._from_files(evidence, self._change.backfilled)
        if evidence.stored and (rows := self._rows(evidence.stored, [])):
            fields = {field.name for field in evidence.reading.of_stored_rows[0].fields}
            yield self._shaped(rows, fields, is_from_file=False)

    def _from_files(self, evidence: _Evidence, wanted: Sequence[TableColumn]) -> Iterator[Sql]:
        names, stored = {each.name for each in wanted}, self._good_rows(evidence.keys)
        if evidence.same and (rows := self._rows(evidence.same, wanted)):
            yield self._shaped(among(rows, POSITION, stored), names, is_from_file=True)
        if not evidence.changed:
            return
        as_before, as_now, files = evidence.changed
        if (before := self._rows(as_before, [])) and (now := self._rows(as_now, wanted)):
            old = self._change.old
            # Format 1 kept no other values of a deletion, and no field gives a snapshot's time.
            is_blank = self._change.state.has_blank_deletions and old.declared.deleted
            said = [
                sql(
                    "CASE WHEN $counts THEN $value END",
                    value=each.name,
                    counts=each.identifies or sql("NOT coalesce($it, false)", it=is_blank),
                )
                for each in evidence.reading.old.fields
                if (each.header or each.derive) and not each.is_entry
            ]
            matched = template(
                "evolution/match_lines",
                stored=stored,
                files=self._engine.listed(_FILE_COLUMNS, files),
                absences=absences(old),
                before=before,
                now=now,
                said=said,
                value=numbered("value", said),
                column=[*names, *_VERDICT],
            )
            yield self._shaped(matched, names, is_from_file=True)

    def _rows(self, staged: Staged, wanted: Sequence[TableColumn]) -> Sql | None:
        if staged.rows is None:
            return None
        rows = store_of(self._change.new, self._execution).completed(staged.rows) if wanted else staged.rows
        return self._engine.from_local(rows) if staged.is_local else rows

    def _shaped(
        self, rows: Sql, has: Collection[str], *, is_from_file: bool, has_verdict: bool = True
    ) -> Sql:
        columns: dict[str, Value] = {each.name: each for each in POSITION}
        columns |= {
            each.name: cast(each if each.name in has else None, each.type) for each in self._change.backfilled
        }
        blank = (0, cast(None, TEXT), cast(None, TEXT), False)
        columns |= dict(zip(_VERDICT, _VERDICT if has_verdict else blank, strict=True))
        return select(columns | {"_is_from_file": is_from_file}, rows)

    def _value(self, column: TableColumn) -> Sql:
        if any(field.name == column.name for field in self._change.new.feeds[-1].fields):
            return sql("CASE WHEN found._line IS NULL THEN stored.$it ELSE found.$it END", it=column)
        # Only a file has a group's entries. With none, the group is empty.
        return sql(
            "CASE WHEN found._is_from_file THEN found.$it ELSE coalesce(stored.$it, '') END", it=column
        )

    def _warn_of_gaps(self, readings: str) -> None:
        declared = [each for each in self._change.backfilled if each.is_declared]
        for evidence in self._evidence:
            lacking = [each for each in declared if each.name not in evidence.reading.computed]
            unread = not_among(self._good_rows(evidence.keys), POSITION, where(readings, "_is_from_file"))
            if lacking and (left := self._engine.count(unread)):
                names = ", ".join(each.declared_name for each in lacking)
                self.warnings.append(
                    f"{names} could not be read for {counted(left)} that no file has any more"
                )

    def _with_places(self, rows: Sql, columns: Sequence[TableColumn]) -> Sql:
        """A line that is now set aside keeps one stored row, unless its grain or key is empty."""
        table, first_key = self._change.new, self._execution.key
        unit = store_of(table, self._execution).likeness.placed_by
        values: dict[str, Value] = {each.name: each for each in columns}
        kept = self._engine.work_table("backfilled", rows).name
        bad = where(kept, "_state IN ('rejected', 'filtered') AND audit_key >= $key", key=first_key)
        places = where(bad, "all_of($part IS NOT NULL)", part=unit)
        if VALUE_COLUMNS[0] in table.given:
            self._count_lines_once(bad)
            first = """
                SELECT *, row_number() OVER (PARTITION BY datafeed_key, _line ORDER BY _name) AS _turn
                FROM $it AS line
            """
            blank = {"_name": text(""), **{each.name: cast(None, each.type) for each in VALUE_COLUMNS[1:]}}
            places = select(values | blank, where(sql(first, it=places), "_turn = 1"))
        return union_all(select(values, each) for each in (not_among(kept, POSITION, bad), places))

    def _count_lines_once(self, bad: Sql) -> None:
        """A line was counted as received once for each of its values. A bad one counts once."""
        counting = (
            "SELECT datafeed_key, count(*) - count(DISTINCT _line) FROM $bad AS bad GROUP BY datafeed_key"
        )
        surplus: dict[int, int] = dict(self._engine.rows(sql(counting, bad=bad)))
        name = self._change.new.name
        loaded = (each for each in self._ledger.receipts(name, "loaded") if surplus.get(each.datafeed_key))
        fewer = [replace(each, received=each.received - surplus[each.datafeed_key]) for each in loaded]
        self._ledger.write_receipts(name, fewer)


def _moved(old: Feed, new: Feed) -> Source:
    """The old spelling, at the place where the source is now."""
    return old.source.model_copy(
        update={key: getattr(new.source, key) for key in ("files", "url", "table", "query")}
    )
