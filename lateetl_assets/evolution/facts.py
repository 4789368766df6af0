"""A change to a fact."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.ledger import RECEIPTS
from lateetl_assets.dimensions.members import NOT_APPLICABLE, UNKNOWN
from lateetl_assets.evolution.diff import TableChange, profile_layout
from lateetl_assets.evolution.reshaping import converted
from lateetl_assets.facts.partial_rows import own_values
from lateetl_assets.facts.stored import IS_LOADED, recall, unless_recoverable
from lateetl_assets.model.dimension_table import Link
from lateetl_assets.model.layout import SOURCE, Columns
from lateetl_assets.model.tables import FactTable
from lateetl_assets.model.types import DATE, TIMESTAMP, TableColumn
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.sql import Sql, Value, select, sql, text


@dataclass(frozen=True, eq=False)
class FactChange(TableChange):
    old: FactTable
    new: FactTable

    @property
    def identity(self) -> Columns:
        return _grain(self.new)

    @property
    def meanings(self) -> tuple[dict[str, object], dict[str, object]]:
        before, after = super().meanings
        return before | _meaning(self.old), after | _meaning(self.new)

    @property
    def needs_rebuild(self) -> bool:
        counts = self.state.counts
        # Other columns can make equal rows differ, or differing rows equal.
        has_repeated_grains = counts.get("duplicate") or counts.get("superseded")
        return (
            super().needs_rebuild
            or any(each.name in self.dropped for each in self.new.inputs)
            or any(counts.get(lookup.missing) for lookup in self.with_new_policy)
            or bool(self.new.merge and (self.backfilled or self.removed or self.retyped))
            or bool(has_repeated_grains and (self.backfilled or self.removed))
            or any((column.type, origin.type) == (TIMESTAMP, DATE) for column, origin in self.retyped.items())
        )

    def stored_values(self, column: TableColumn) -> list[Value]:
        return [recall(self.old, self.old.rows)]

    def breaking_changes(self, engine: Engine) -> Iterator[str]:
        old, new = self.old, self.new
        before, after = ([column.name for column in _grain(each)] for each in (old, new))
        if {*map(self.old_name, after)} != {*before}:
            yield f"the grain would change from {_listed(before)} to {_listed(after)}"
        if SOURCE in old.grain and len(new.feeds) == 1:
            yield "the grain would no longer tell its sources apart"
        if bool(old.values) != bool(new.values):
            yield "values would change what one row is"
        if old.is_snapshot != new.is_snapshot:
            yield "replace_by: snapshot would change what a row's version is"
        for link in old.groups:
            if link.target.name in self.dropped and link.name in {each.name for each in new.groups}:
                kept_with = link.target.name
                yield f"the members of its group {link.name} are kept with {kept_with}, which is dropped"

    @property
    def carried(self) -> dict[str, Value]:
        return converted(self, self.old.columns, self.new.columns)

    def converted_rows(self) -> Sql:
        rows, values = recall(self.old, self.old.rows), self.carried
        if not self.new.merge:
            rows = own_values(self.old, rows)
        if SOURCE.name in values:
            named = """
                SELECT stored.*, receipt.source AS _delivered_by FROM $rows AS stored
                JOIN $receipts AS receipt
                    ON receipt.table_name = $table AND receipt.datafeed_key = stored.datafeed_key
            """
            rows = sql(named, rows=rows, receipts=RECEIPTS, table=text(self.new.name))
            values[SOURCE.name] = "_delivered_by"
        return select(values, rows)

    def rewrites(self, filled: Callable[[], Sql], execution: Execution) -> Iterator[tuple[str, Sql]]:
        before, after = (
            (each.columns, [*each.recoverable], _profiles_of(each)) for each in (self.old, self.new)
        )
        if before != after or self.needs_backfill or self.new_lookups or self.renamed_sources:
            yield self.new.rows, self._finished(filled())
            if execution.count_written(self.new.rows, "audit_key"):
                self.state.changed_key = execution.key

    def _finished(self, rows: Sql) -> Sql:
        """A loaded row starts out lacking what is yet to be looked up, so that no policy takes it out."""
        fact = self.new
        is_loaded = sql(IS_LOADED)
        values: dict[str, Value] = {column.name: column for column in fact.columns}
        for name, key in self._placeholders():
            values[name] = sql("CASE WHEN $is_loaded THEN $key END", is_loaded=is_loaded, key=key)
        values |= {lookup.missing: is_loaded for lookup in self.new_lookups}
        for name, link in fact.recoverable.items():
            # A key that reads differently, or was an alias, is not that of the row's member.
            was, changed = self.old_lookup(link), {each.name for each in self.backfilled}
            if isinstance(was, Link) and not (was.aliases or changed & {part.name for part in link.key}):
                values[name] = unless_recoverable(name, link, is_loaded)
        return select(values, rows)

    def _placeholders(self) -> Iterator[tuple[str, Value]]:
        """Special members, until the fact is rebuilt. Under `repair: false`, a -1 would be there to stay."""
        fact, old_columns = self.new, {column.name for column in self.old.columns}
        for link in (each for each in self.new_lookups if isinstance(each, Link)):
            yield link.surrogate_key, UNKNOWN if link.repair else NOT_APPLICABLE
        for link in fact.profiled:
            was = self.old_lookup(link)
            if not (isinstance(was, Link) and profile_layout(was.target) == profile_layout(link.target)):
                yield link.profile_key, UNKNOWN
        yield from ((name, UNKNOWN) for name in fact.dates if name not in old_columns)


def _grain(fact: FactTable) -> Columns:
    """The ledger has each row's source, so a fact can gain a second one."""
    return tuple(column for column in fact.grain if column != SOURCE)


def _meaning(fact: FactTable) -> dict[str, object]:
    allocated = [f"{each.part.name} ({each.part.type}) by {each.weight or 'line'}" for each in fact.shares]
    return {"allocate": allocated, "_derived": (fact.shares, fact.looked_up, _profiles_of(fact))}


def _profiles_of(fact: FactTable) -> object:
    return [profile_layout(link.target) for link in fact.profiled]


def _listed(names: list[str]) -> str:
    return "none (a log)" if "_line" in names else f"[{', '.join(names)}]"
