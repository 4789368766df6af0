"""What a load needs of a table's received rows. Facts and dimensions keep them differently."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import OF_DELIVERY, Indicator, flags_of
from lateetl_assets.audit.ledger import SET_ASIDE, SET_ASIDE_COLUMNS
from lateetl_assets.dimensions.groups import group_tables
from lateetl_assets.dimensions.load import update_dimension
from lateetl_assets.dimensions.records import (
    absence_records,
    as_records,
    first_state,
    keep_in_order,
    record_columns,
    time_of,
)
from lateetl_assets.facts.entry_lists import entries_of, with_signatures
from lateetl_assets.facts.load import update_fact
from lateetl_assets.facts.new_rows import hold_places, insert_new
from lateetl_assets.facts.partial_rows import own_flags, own_values
from lateetl_assets.facts.stored import recall
from lateetl_assets.model.dimension_plan import SNAPSHOT_AT
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.layout import POSITION, VALUE_COLUMNS, Columns
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.model.types import TIMESTAMP
from lateetl_assets.warehouse.relations import among, is_among, where
from lateetl_assets.warehouse.sql import (
    Sql,
    Value,
    cast,
    comparable,
    node,
    select,
    sql,
    template,
    text,
    union_all,
)


@dataclass(frozen=True)
class Likeness:
    """How a row is compared with those that were sent before it."""

    # Rows that agree in these are the same row.
    values: list[Sql]
    # A row is not gone while another has its unit, and a time that is no earlier. A log has no units.
    unit: Columns
    since: Sql
    # A row that lacks one of these has no unit.
    placed_by: Columns
    # A row takes the place of those with its unit and its stage.
    stage: Columns
    # The rows of a unit and stage are new if any of them comes or goes.
    is_set: bool = False
    # What differs between the stored rows of one line.
    per_value: Columns = ()


class Store(ABC):
    """Rows come and go in the shape of staged rows, with their `_received_at` and `_as_of`."""

    table: StarTable
    # Whether some of its rows, or all of them, take the time that their delivery speaks for.
    minds_dates: bool
    needs_path_dates: bool

    def __init__(self, execution: Execution) -> None:
        self.execution, self.engine = execution, execution.engine

    @property
    @abstractmethod
    def likeness(self) -> Likeness: ...

    @abstractmethod
    def as_given(self, stored: Value) -> Sql:
        """Stored rows with everything that their source gave."""

    @abstractmethod
    def add_good(self, source_name: str, rows: Sql) -> None: ...

    @abstractmethod
    def hold_places(self, source_name: str, set_aside: Sql) -> None: ...

    @abstractmethod
    def reopen_discards(self) -> int:
        """A replayed row is judged as if it had just come, so its wait starts again too."""

    @abstractmethod
    def update(self) -> None:
        """Bring the public tables into line with the stored rows and the other tables."""

    @property
    def delivered_flags(self) -> Sql:
        """The indicators that a stored row came with."""
        return flags_of("audit_key", OF_DELIVERY)

    def completed(self, staged: Sql) -> Sql:
        """Staged rows with the given columns that intake does not make."""
        return staged

    def follow_snapshots(self, redone: Collection[int], snapshots: Sql) -> None:  # noqa: B027
        """Rows went with these snapshots, in place of those that went with the `redone` ones."""

    def keep_in_order(self, deliveries: Callable[[], Sql]) -> None:  # noqa: B027
        """A delivery has come with an earlier time than one before it."""

    def received(self, keys: Collection[int]) -> Sql:
        """All that is stored of these deliveries, as if it were staged again."""
        is_chosen, given = is_among("datafeed_key", keys), self.table.given
        stored = where(self.table.stored, "$is_chosen AND _line <> 0", is_chosen=is_chosen)
        good = self.as_given(where(stored, "_state NOT IN ('rejected', 'filtered')"))
        own = sql("table_name = $name AND $is_chosen", name=text(self.table.name), is_chosen=is_chosen)
        return template(
            "loading/received",
            good=good,
            set_aside=where(SET_ASIDE, "$own", own=own),
            places=self.as_given(where(stored, "_state IN ('rejected', 'filtered')")),
            given=given,
            flags=self.delivered_flags,
        )

    def add(self, source_name: str, good: Sql, bad: Sql | None) -> None:
        if bad is not None:
            rows = template(
                "loading/set_aside", bad=bad, table=text(self.table.name), audit_key=self.execution.key
            )
            self.engine.insert(SET_ASIDE, SET_ASIDE_COLUMNS, rows)
            self.hold_places(source_name, bad)
        self.add_good(source_name, good)

    def remove(self, positions: Value) -> None:
        if gone := self.engine.work_table("removed", among(self.table.stored, POSITION, positions)):
            self.execution.touched.append(gone.name)
            self.engine.delete(self.table.stored, POSITION, gone.name)
        own = select(
            {each.name: each for each in POSITION} | {"table_name": text(self.table.name)}, positions
        )
        self.engine.delete(SET_ASIDE, ["table_name", *POSITION], own)

    def positions(self, keys: Collection[int]) -> Sql:
        is_chosen = is_among("datafeed_key", keys)
        aside = where(SET_ASIDE, "table_name = $name", name=text(self.table.name))
        return union_all(
            select({each.name: each for each in POSITION}, where(rows, "$is_chosen", is_chosen=is_chosen))
            for rows in (self.table.stored, aside)
        )

    def _reopened(self, state: str) -> int:
        reopening = "UPDATE $stored SET _state = $state, _received_at = $now WHERE _state = 'discarded'"
        return self.engine.run(
            sql(reopening, stored=self.table.stored, state=text(state), now=self.execution.run.now)
        )

    def _said(self, values: Sequence[Sql], columns: Columns) -> list[Sql]:
        """Of a deletion, format 1 kept only what identifies it."""
        deleted = self.table.declared.deleted
        if not (deleted and self.execution.table_state.has_blank_deletions):
            return [*values]
        kept = {deleted, *(field.name for field in self.table.feeds[-1].fields if field.identifies)}
        blanked = "CASE WHEN NOT coalesce($deleted, false) THEN $value END"
        pairs = zip(values, columns, strict=True)
        return [
            value if each.name in kept else sql(blanked, deleted=deleted, value=value)
            for value, each in pairs
        ]


class FactStore(Store):
    table: FactTable

    def __init__(self, fact: FactTable, execution: Execution) -> None:
        super().__init__(execution)
        self.table = fact
        self.minds_dates = self.needs_path_dates = fact.is_snapshot

    @property
    def likeness(self) -> Likeness:
        fact = self.table
        per_value = VALUE_COLUMNS if fact.is_wide else ()
        said = tuple(each for each in fact.given if each not in per_value and each.name != SNAPSHOT_AT.name)
        return Likeness(
            self._said(comparable(said), said),
            unit=tuple(each for each in fact.unit if each in said),
            since=cast(None, TIMESTAMP),
            placed_by=tuple(each for each in fact.grain if each in said),
            stage=() if fact.is_snapshot else fact.version_at,
            is_set=bool(fact.gathered or (fact.editions and not fact.is_wide)),
            per_value=per_value,
        )

    def as_given(self, stored: Value) -> Sql:
        return own_values(self.table, recall(self.table, stored))

    @property
    def delivered_flags(self) -> Sql:
        return own_flags(self.table, OF_DELIVERY)

    def completed(self, staged: Sql) -> Sql:
        signed = with_signatures(self.table, staged)
        unseen = """
            SELECT * FROM $entries AS entry
            WHERE NOT EXISTS (SELECT 1 FROM $lists AS known WHERE known.signature = entry.signature)
        """
        for link in self.table.groups:
            lists, entries = link.target.entry_lists, self.engine.from_local(entries_of(link, signed))
            self.engine.insert(
                lists, group_tables(link.target)[lists], sql(unseen, entries=entries, lists=lists)
            )
        return signed

    def add_good(self, source_name: str, rows: Sql) -> None:
        insert_new(self.table, source_name, rows, self.execution)

    def hold_places(self, source_name: str, set_aside: Sql) -> None:
        hold_places(self.table, source_name, set_aside, self.execution)

    def reopen_discards(self) -> int:
        self.execution.touched.append(where(self.table.rows, "_state = 'pending'"))
        return self._reopened("pending")

    def update(self) -> None:
        update_fact(self.table, self.execution, self.execution.touched)


class DimensionStore(Store):
    table: DimensionTable

    def __init__(self, dimension: DimensionTable, execution: Execution) -> None:
        super().__init__(execution)
        self.table, self.minds_dates = dimension, True
        self.needs_path_dates = dimension.needs_dates and not dimension.declared.effective_at

    @property
    def likeness(self) -> Likeness:
        dimension, effective_at = self.table, self.table.declared.effective_at
        said = tuple(each for each in dimension.given if each.name != SNAPSHOT_AT.name)
        # A date that was written out confirms one that was only the default.
        defaulted = flags_of("_flags", Indicator.has_defaulted_date)
        by_default = sql("$date IS NOT NULL AND $defaulted <> 0", date=effective_at, defaulted=defaulted)
        stage = (*([dimension.column(effective_at)] if effective_at else ()), *dimension.version_at)
        return Likeness(
            [*self._said([*map(node, said)], said), by_default],
            unit=dimension.key,
            placed_by=dimension.key,
            since=time_of(dimension, effective_at),
            stage=() if dimension.is_snapshot else stage,
        )

    def as_given(self, stored: Value) -> Sql:
        return where(stored, "true")

    def add_good(self, source_name: str, rows: Sql) -> None:
        self._insert(as_records(self.table, rows, first_state(self.table), self.execution))

    def hold_places(self, source_name: str, set_aside: Sql) -> None:
        state = sql("CASE WHEN _is_filtered THEN 'filtered' ELSE 'rejected' END")
        placed = where(set_aside, "all_of($part IS NOT NULL)", part=self.table.key)
        self._insert(as_records(self.table, placed, state, self.execution))

    def follow_snapshots(self, redone: Collection[int], snapshots: Sql) -> None:
        is_redone = sql("_line = 0 AND $is_chosen", is_chosen=is_among("datafeed_key", redone))
        if former := self.engine.work_table("deletions", where(self.table.records, "$it", it=is_redone)):
            self.execution.touched.append(former.name)
            self.engine.run(sql("DELETE FROM $records WHERE $it", records=self.table.records, it=is_redone))
        self._insert(absence_records(self.table, snapshots, self.execution))

    def keep_in_order(self, deliveries: Callable[[], Sql]) -> None:
        keep_in_order(self.table, deliveries(), self.execution)

    def reopen_discards(self) -> int:
        return self._reopened("queued")

    def update(self) -> None:
        update_dimension(self.table, self.execution, self.execution.touched)

    def _insert(self, records: Sql) -> None:
        self.engine.insert(self.table.records, record_columns(self.table), records)


def store_of(table: StarTable, execution: Execution) -> Store:
    return FactStore(table, execution) if isinstance(table, FactTable) else DimensionStore(table, execution)
