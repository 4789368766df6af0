"""How one table differs between the applied model and the new one, and what follows from that."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from lateetl_assets.audit.execution import Execution
from lateetl_assets.dimensions.profiles import profile_columns, span_columns
from lateetl_assets.evolution.readings import Reading
from lateetl_assets.model.dimension_table import DimensionTable, Link, Lookup
from lateetl_assets.model.fact_columns import DATED_BY_PATH
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.layout import Columns
from lateetl_assets.model.lookups import GroupLink
from lateetl_assets.model.merge import SOURCE_RANK, lacked
from lateetl_assets.model.tables import HeaderLink, StarTable
from lateetl_assets.model.types import DATE, TEXT, TIMESTAMP, ColumnType, TableColumn
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.sql import Sql, Value
from lateetl_assets.warehouse.state import TableState

# The declared keys from which stored rows get their times, states and keys.
_MEANING = (
    "effective_at",
    "ends_at",
    "event_at",
    "version_at",
    "dates",
    "deleted",
    "replace_by",
    "ignore_case",
    "partial",
)


@dataclass(frozen=True, eq=False)
class TableChange(ABC):
    old: StarTable
    new: StarTable
    state: TableState
    # The tables that this change of model empties or removes.
    dropped: frozenset[str]

    @cached_property
    def origins(self) -> dict[TableColumn, TableColumn]:
        """For each given column that has stored values, the column that holds them.

        A column whose name is new, but which is read from the same source column, has been renamed.
        """
        old = {column.name.lower(): column for column in self.old.given}
        found = {column: old.pop(column.name.lower(), None) for column in self.new.given}
        left = {_read_from(self.old, column): column for column in old.values()}
        for column in (column for column, origin in found.items() if origin is None):
            found[column] = left.pop(_read_from(self.new, column), None)
        return {column: origin for column, origin in found.items() if origin}

    @property
    def added(self) -> Columns:
        return tuple(column for column in self.new.given if column not in self.origins)

    @property
    def removed(self) -> Columns:
        """Not a date from a path, which the ledger still has, nor the marks of partial rows."""
        kept = {DATED_BY_PATH.name, *(origin.name for origin in self.origins.values())}
        return tuple(column for column in self.old.given if column.name not in kept | _of_merging(self.old))

    @property
    def retyped(self) -> dict[TableColumn, TableColumn]:
        return {column: origin for column, origin in self.origins.items() if column.type != origin.type}

    @cached_property
    def sources(self) -> dict[str, str]:
        """What each old source is called now. One that is in the same place, or the only one, was renamed."""
        old, new = ({feed.source_name: feed for feed in each.feeds} for each in (self.old, self.new))
        gone, come = [name for name in old if name not in new], [name for name in new if name not in old]
        is_only = len(old) == len(new) == 1
        renamed = {
            was: now for was in gone for now in come if is_only or _place(old[was]) == _place(new[now])
        }
        return {name: name for name in old if name in new} | renamed

    @property
    def renamed_sources(self) -> dict[str, str]:
        return {old: new for old, new in self.sources.items() if old != new}

    @cached_property
    def readings(self) -> list[Reading]:
        new = {feed.source_name: feed for feed in self.new.feeds if feed.inline is None}
        origins = {column.name: origin.name for column, origin in self.origins.items()}
        pairs = ((feed, new.get(self.sources.get(feed.source_name, ""))) for feed in self.old.feeds)
        return [Reading(old, now, origins) for old, now in pairs if now]

    @cached_property
    def backfilled(self) -> Columns:
        """The columns to which stored rows may now give other values. A group is read whole."""
        changed = {name for each in self.readings for name in each.changed}
        groups = (link for link in self.new.lookups if isinstance(link, GroupLink))
        changed |= {link.key[0].name for link in groups if changed & {*link.fields}}
        return tuple(column for column in self.new.given if column.name in changed)

    @property
    def reads_differently(self) -> bool:
        """Whether a stored value, or the filter's verdict, may change. A new column alone changes neither."""
        filters_differently = any(each.filters_differently for each in self.readings)
        return filters_differently or any(each in self.origins for each in self.backfilled)

    @property
    def needs_backfill(self) -> bool:
        return bool(self.state.received and (self.backfilled or self.reads_differently))

    @property
    def needs_replay(self) -> bool:
        """Whether rows that were set aside may fare differently."""
        has_other_fields = any(each.old.fields != each.new.fields for each in self.readings)
        return (
            self.needs_backfill or self.compares_differently or bool(self.state.received and has_other_fields)
        )

    @property
    def compares_differently(self) -> bool:
        """Whether other rows may count as sent before, or as gone."""
        is_other = self.reads_differently or self.removed or self.has_new_meaning
        return bool(self.state.received and is_other)

    @property
    def needed_of_deletions(self) -> list[str]:
        """The stored columns that deletions need now, and that format 1 did not keep for them."""
        if not self.state.has_blank_deletions:
            return []
        old, new = ({f.name for f in each.feeds[-1].fields if f.identifies} for each in (self.old, self.new))
        return [
            origin.name
            for column, origin in self.origins.items()
            if column.name in new and origin.name not in old
        ]

    def old_name(self, name: str) -> str:
        return next((origin.name for column, origin in self.origins.items() if column.name == name), name)

    def old_lookup(self, lookup: Lookup) -> Lookup | None:
        """The lookup as it was, if what it found then still holds."""
        old = next((each for each in self.old.lookups if each.name == lookup.name), None)
        if old is None or type(old) is not type(lookup) or lookup.target.name in self.dropped:
            return None
        was, now = [part.name for part in old.named], [self.old_name(part.name) for part in lookup.named]
        return old if was == now and old.target.name == lookup.target.name else None

    @property
    def new_lookups(self) -> list[Lookup]:
        return [lookup for lookup in self.new.lookups if self.old_lookup(lookup) is None]

    @property
    def has_new_meaning(self) -> bool:
        """Whether stored rows now stand for other times, states or keys."""
        return self.meanings[0] != self.meanings[1] or any(
            meaning_of(old) != meaning_of(lookup)
            for lookup in self.new.lookups
            if (old := self.old_lookup(lookup))
        )

    @property
    def needs_rebuild(self) -> bool:
        """Whether every version, or every row's state and keys, must be worked out again."""
        has_other_lookups = self.new_lookups or len(self.old.lookups) != len(self.new.lookups)
        return bool(
            self.reads_differently or self.renamed_sources or self.has_new_meaning or has_other_lookups
        )

    @property
    def with_new_policy(self) -> list[Lookup]:
        pairs = ((self.old_lookup(new), new) for new in self.new.lookups)
        return [new for old, new in pairs if old and policy_of(old) != policy_of(new)]

    @property
    def meanings(self) -> tuple[dict[str, object], dict[str, object]]:
        """What decides times, states and keys, before and after. `plan` shows no name that starts with _."""
        return _meaning(self.old), _meaning(self.new)

    @property
    @abstractmethod
    def identity(self) -> Columns:
        """The new key or grain."""

    @abstractmethod
    def stored_values(self, column: TableColumn) -> list[Value]:
        """The relations that have values of an old column."""

    @abstractmethod
    def breaking_changes(self, engine: Engine) -> Iterator[str]:
        """Those that only this kind of table can have."""

    @property
    @abstractmethod
    def carried(self) -> dict[str, Value]:
        """Each column of a fact's rows or a dimension's versions, from the old ones."""

    @abstractmethod
    def converted_rows(self) -> Sql:
        """The received rows, in their new columns. Those that are new are empty."""

    @abstractmethod
    def rewrites(self, filled: Callable[[], Sql], execution: Execution) -> Iterator[tuple[str, Sql]]:
        """Each table to write again, with its rows. `filled` gives converted rows with their new values."""

    def lost_keys(self, engine: Engine) -> Iterator[str]:
        """The adopted surrogate keys that would be lost, in words."""
        yield from ()


def profile_layout(table: DimensionTable) -> tuple[Columns, Columns] | None:
    """Profiles are combinations of values, so with other columns they all start afresh."""
    if table.has_profiles:
        return profile_columns(table), span_columns(table)
    return None


def can_convert(old: ColumnType, new: ColumnType) -> bool:
    """Between numbers it also depends on the values. Engines spell doubles and timestamps differently."""
    is_spelled_alike = new == TEXT and old.kind not in ("double", "timestamp")
    return (
        old == new or (old.is_number and new.is_number) or (old, new) == (DATE, TIMESTAMP) or is_spelled_alike
    )


def _read_from(table: StarTable, column: TableColumn) -> object:
    alike = [field for feed in reversed(table.feeds) for field in feed.fields if field.name == column.name]
    field = next((each for each in alike if each.header or each.derive or each.lack_of), None)
    if field is None:
        return column
    if field.lack_of:
        return "lack of", _read_from(table, TableColumn(field.lack_of, field.type))
    return field.header.lower() if field.header else field.derive or column


def _of_merging(table: StarTable) -> set[str]:
    return {SOURCE_RANK.name, *map(lacked, table.merge.names)} if table.merge else set()


def _place(feed: Feed) -> object:
    source = feed.source
    return source.table or source.query or source.files or (feed.source_name,)


def _meaning(table: StarTable) -> dict[str, object]:
    meaning: dict[str, object] = {key: getattr(table.declared, key, None) for key in _MEANING}
    meaning["timezone"] = table.timezone
    if table.merge and len(table.feeds) > 1:
        meaning["the order of sources"] = [feed.source_name for feed in table.feeds]
    return meaning | {f"when_gone of {feed.source_name}": feed.source.when_gone for feed in table.feeds}


def policy_of(lookup: Lookup) -> object:
    policy = lookup.policy
    return policy.when_missing, policy.max_wait, policy.then, isinstance(lookup, Link) and lookup.repair


def meaning_of(lookup: Lookup) -> object:
    folding = [part.ignore_case for part in lookup.key]
    if isinstance(lookup, HeaderLink):
        return folding, lookup.inherited
    if not isinstance(lookup, Link):
        return folding
    is_gathered = isinstance(lookup, GroupLink) and lookup.across_rows
    how = lookup.as_of, lookup.when_empty, lookup.carry, lookup.absent_from, is_gathered, bool(lookup.aliases)
    return folding, how
