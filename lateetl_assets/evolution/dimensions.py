"""A change to a dimension."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import Indicator, flags, flags_of
from lateetl_assets.audit.ledger import Ledger
from lateetl_assets.dimensions.adopted import is_adopted
from lateetl_assets.dimensions.history import timeline_of
from lateetl_assets.dimensions.members import UNKNOWN, spelled_key
from lateetl_assets.dimensions.records import record_columns, time_of
from lateetl_assets.dimensions.spans import spans
from lateetl_assets.dimensions.time import BEGINNING
from lateetl_assets.evolution.diff import TableChange, profile_layout
from lateetl_assets.evolution.reshaping import carried_over, converted
from lateetl_assets.loading.editions import times_of
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.layout import Columns
from lateetl_assets.model.types import INTEGER, TEXT, TIMESTAMP, TableColumn, table_columns
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, comparable, select, sql, template
from lateetl_assets.words import NAMED, counted, some_of


@dataclass(frozen=True, eq=False)
class DimensionChange(TableChange):
    old: DimensionTable
    new: DimensionTable

    @property
    def identity(self) -> Columns:
        return self.new.key

    @property
    def meanings(self) -> tuple[dict[str, object], dict[str, object]]:
        before, after = super().meanings
        return before | _types(self.old), after | _types(self.new)

    @property
    def needs_rebuild(self) -> bool:
        return super().needs_rebuild or bool(self.with_new_policy) or self.old.given != self.new.given

    def stored_values(self, column: TableColumn) -> list[Value]:
        """An inferred member's key is stored nowhere but in the dimension and its facts."""
        return [self.old.records, *[self.old.table] * (column in self.old.key)]

    def breaking_changes(self, engine: Engine) -> Iterator[str]:
        old, new = self.old.declared, self.new.declared
        if (*map(self.old_name, new.key),) != old.key:
            yield f"the key would change from [{', '.join(old.key)}] to [{', '.join(new.key)}]"
        if old.snapshot != new.snapshot:
            yield "snapshot would change, and snapshots are stored as their differences"
        if old.ignore_case > new.ignore_case:
            yield "ignore_case would end, and members that it merged cannot be told apart"
        if old.ignore_case < new.ignore_case and (twin := self._case_twin(engine)):
            yield f"ignore_case would merge members whose keys differ only in case, such as {twin!r}"

    @property
    def carried(self) -> dict[str, Value]:
        return carried_over(self.old.columns, self.new.columns, self)

    def converted_rows(self) -> Sql:
        """A record is no longer flagged as undated, unless it took a default that still dates it."""
        dated_by = self.old.declared.effective_at
        unflagged = sql(
            "audit_key - CASE WHEN $is_redated OR $stated IS NULL THEN $flag ELSE 0 END",
            is_redated=dated_by != self.old_name(self.new.declared.effective_at or ""),
            stated=time_of(self.old, dated_by),
            flag=flags_of("audit_key", Indicator.has_defaulted_date),
        )
        values = converted(self, record_columns(self.old), record_columns(self.new))
        return select(values | {"audit_key": unflagged}, self.old.records)

    def rewrites(self, filled: Callable[[], Sql], execution: Execution) -> Iterator[tuple[str, Sql]]:
        if self.needs_rebuild:
            yield self.new.records, self._records(filled(), self._times(execution.engine))
            yield self.new.table, self._versions()
            execution.stamped(execution.stamps_on(self.new.table, "updated_audit_key"))

    def lost_keys(self, engine: Engine) -> Iterator[str]:
        """Other versions get new keys when they are worked out again. Adopted ones are used elsewhere."""
        old, new = self.old, self.new
        tracked = tuple(self.origins[each] for each in new.tracked if each in self.origins)
        adopted = where(old.records, "$is_adopted", is_adopted=is_adopted(old))
        if {*old.tracked} <= {*tracked} or not engine.has_rows(adopted):
            return
        with engine.transaction():
            lost = engine.rows(
                template(
                    "evolution/lost_keys",
                    dimension=old.table,
                    surrogate_key=old.surrogate_key,
                    member=spelled_key(old.key),
                    key=comparable(old.key),
                    adopted=adopted,
                    spans=spans(old, timeline_of(old, None, engine), tracked),
                    has_versions=bool(new.tracked),
                    beginning=BEGINNING,
                    most=NAMED,
                )
            )
        if lost:
            named = some_of([f"{key} of {member}" for key, member, _ in lost], lost[0][2])
            yield f"it would lose {counted(lost[0][2], 'adopted key')}, whose versions would merge: {named}"

    def _records(self, rows: Sql, times: Sql) -> Sql:
        """Each record's times, and whether it is a deletion, as the model now has them.

        `times` has the time that each delivery speaks for.
        """
        new = self.new
        declared = new.declared
        values: dict[str, Value] = {column.name: column for column in record_columns(new)}
        # The deletions that snapshots and adopted history imply have no flag of their own.
        is_implied = sql("_is_deleted AND (_line = 0 OR $is_adopted)", is_adopted=is_adopted(new))
        values["_is_deleted"] = sql(
            "$is_implied OR coalesce($deleted, false)", is_implied=is_implied, deleted=declared.deleted
        )
        if not declared.snapshot:
            values["_ends_at"] = time_of(new, declared.ends_at)
            for name, value in self._dating().items():
                unless_adopted = "CASE WHEN $is_adopted THEN $name ELSE $value END"
                values[name] = sql(unless_adopted, is_adopted=is_adopted(new), name=name, value=value)
            timed = """
                SELECT record.*, delivery._as_of FROM $rows AS record
                JOIN $times AS delivery ON delivery.datafeed_key = record.datafeed_key
            """
            rows = sql(timed, rows=rows, times=times)
        return select(values, rows)

    def _versions(self) -> Sql:
        """The real and inferred versions. The dimension's rebuild then gives them their new values."""
        old, new = self.old, self.new
        values = self.carried
        values |= {link.surrogate_key: UNKNOWN for link in new.links if link in self.new_lookups}
        if new.of_type(5) and not (old.of_type(5) and profile_layout(old) == profile_layout(new)):
            values[new.profile_key] = UNKNOWN
        return select(values, where(old.table, "$key > 0", key=old.surrogate_key))

    def _dating(self) -> Mapping[str, Value]:
        old, new = self.old, self.new
        stated = time_of(new, new.declared.effective_at)
        is_undated = sql("$needs_dates AND $stated IS NULL", needs_dates=new.needs_dates, stated=stated)
        own = flags_of("audit_key")
        is_redated = old.declared.effective_at != new.declared.effective_at or any(
            each.name == new.declared.effective_at for each in self.backfilled
        )
        loaded_at = "_as_of" if is_redated else "_effective_at"
        return {
            "_effective_at": sql("coalesce($stated, $loaded_at)", stated=stated, loaded_at=loaded_at),
            "audit_key": sql(
                "audit_key - $own + $all", own=own, all=flags({Indicator.has_defaulted_date: is_undated}, own)
            ),
        }

    def _times(self, engine: Engine) -> Sql:
        feeds = {feed.source_name: feed for feed in self.new.feeds}
        times: dict[int, datetime] = {}
        for each in Ledger(engine).receipts(self.new.name, "loaded"):
            times |= times_of(feeds.get(each.source, self.new.feeds[-1]), [each], never_back=False)
        return engine.listed(table_columns(datafeed_key=INTEGER, _as_of=TIMESTAMP), [*times.items()])

    def _case_twin(self, engine: Engine) -> str | None:
        folded = [TableColumn(part.name, part.type, part.type == TEXT) for part in self.old.key]
        holes = {"records": self.old.records, "dimension": self.old.table}
        found = engine.rows(template("evolution/case_twins", key=folded, folded=comparable(folded), **holes))
        return ", ".join(map(str, found[0])) if found else None


def _types(dimension: DimensionTable) -> dict[str, object]:
    return {f"the scd of {name}": each.scd for name, each in dimension.declared.columns.items()}
