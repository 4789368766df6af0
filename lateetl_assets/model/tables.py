"""A fact as the loader reads it, with every name and type worked out."""

from dataclasses import dataclass
from functools import cached_property

from lateetl_assets.model.declarations import Fact
from lateetl_assets.model.dimension_table import DimensionTable, Link, Lookup
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.layout import (
    FACT_BOOKKEEPING,
    INCOMPLETE,
    POSITION,
    SOURCE,
    TAKEN_FLAGS,
    VALUE_NAME,
    Columns,
    keys_named,
)
from lateetl_assets.model.lookups import GroupLink, ObservedValues, Translation
from lateetl_assets.model.merge import Merge
from lateetl_assets.model.types import BOOLEAN, TEXT, TableColumn


@dataclass(frozen=True, eq=False, kw_only=True)
class HeaderLink(Lookup):
    target: "FactTable"
    # The header's column -> the line's column that takes its value.
    inherited: dict[str, TableColumn]


@dataclass(frozen=True)
class Share:
    """A column that is each line's part of a whole."""

    part: TableColumn
    whole: str
    over: Columns
    weight: str | None


@dataclass(frozen=True)
class Editions:
    """Rows that are sent together. A grain that a newer edition of its set lacks is superseded."""

    set_by: Columns
    # What tells one edition of a set from another, oldest first.
    order_by: Columns


@dataclass(frozen=True, eq=False)
class FactTable:
    name: str
    declared: Fact
    feeds: tuple[Feed, ...]
    timezone: str
    # What the source says. Two rows that agree on all of these are equal.
    given: Columns
    # What lookups add, apart from keys.
    looked_up: Columns
    # The names of the given and looked-up columns that the public views show.
    shown: tuple[str, ...]
    grain: Columns
    event_at: TableColumn | None
    version_at: Columns
    # Each key to dim_date, and the column that it is made from.
    dates: dict[str, TableColumn | None]
    header: HeaderLink | None
    translations: tuple[Translation, ...]
    values: ObservedValues | None
    links: tuple[Link, ...]
    groups: tuple[GroupLink, ...]
    shares: tuple[Share, ...]
    editions: Editions | None
    # Natural keys that are not stored once the row points to its member, who has them too.
    recoverable: dict[str, Link]
    merge: Merge | None

    noun = "fact"

    @property
    def table(self) -> str:
        return f"fact_{self.name}"

    @property
    def rows(self) -> str:
        """The table that holds every row received, in any state. The public tables are views of it."""
        return f"lateetl_rows_{self.name}"

    @property
    def stored(self) -> str:
        return self.rows

    @cached_property
    def lookups(self) -> tuple[Lookup, ...]:
        of_values = self.values.translations if self.values else ()
        of_header = (self.header,) if self.header else ()
        return (*of_header, *self.translations, *of_values, *self.links, *self.groups)

    @property
    def inputs(self) -> tuple["DimensionTable | FactTable", ...]:
        of_values = self.values.translations if self.values else ()
        in_dimensions: list[Translation | Link] = [*self.translations, *of_values, *self.links, *self.groups]
        headers = (self.header.target,) if self.header else ()
        aliases = (link.aliases for link in (*self.links, *self.groups) if link.aliases)
        return (*headers, *dict.fromkeys([*(each.target for each in in_dimensions), *aliases]))

    @property
    def identity(self) -> Columns:
        return (*POSITION, TableColumn(VALUE_NAME.name, TEXT)) if self.is_wide else POSITION

    @property
    def declared_grain(self) -> Columns:
        """The grain's columns that the model lists, in its order."""
        by_name = {column.name: column for column in self.grain}
        return tuple(by_name.get(name) or by_name[f"{name}_original"] for name in self.declared.grain)

    @property
    def unit(self) -> Columns:
        """Rows that share these columns decide each other's state, so they are always judged together."""
        return self.editions.set_by if self.editions else self.grain

    @property
    def follows_a_log(self) -> bool:
        """Whether its rows are change events."""
        return self.feeds[-1].truncated is not None

    @property
    def is_snapshot(self) -> bool:
        return self.declared.replace_by == "snapshot"

    @property
    def is_log(self) -> bool:
        return self.declared.append_only and not self.declared.replace_by

    @property
    def is_replaced(self) -> bool:
        return bool(self.declared.replace_by)

    @property
    def is_replaced_by_file(self) -> bool:
        return self.declared.replace_by == "file"

    def removes_gone_rows(self, feed: Feed) -> bool:
        return feed.source.when_gone == "remove" or self.is_snapshot

    @property
    def gathered(self) -> tuple[GroupLink, ...]:
        """The groups whose members come in several rows."""
        return tuple(link for link in self.groups if link.across_rows)

    @property
    def is_wide(self) -> bool:
        return VALUE_NAME in self.grain

    @property
    def profiled(self) -> tuple[Link, ...]:
        return tuple(link for link in self.links if link.target.has_profiles)

    @cached_property
    def member_keys(self) -> Columns:
        return keys_named(
            *(link.surrogate_key for link in (*self.links, *self.groups)),
            *(link.profile_key for link in self.profiled),
        )

    @cached_property
    def received(self) -> Columns:
        """Where a row came from, and what it says. Its source is kept only if something depends on it."""
        minds_source = len(self.feeds) > 1 or self.translations or self.values
        return (*POSITION, *[SOURCE] * bool(minds_source), *self.given)

    @cached_property
    def outcomes(self) -> Columns:
        """The columns that a row's lookups decide."""
        missing = (TableColumn(lookup.missing, BOOLEAN) for lookup in self.lookups)
        return (
            *self.looked_up,
            *keys_named(*self.dates),
            *self.member_keys,
            *missing,
            *(INCOMPLETE, TAKEN_FLAGS) * bool(self.merge),
        )

    @cached_property
    def columns(self) -> Columns:
        parts = (share.part for share in self.shares)
        return (*self.received, *self.outcomes, *parts, *FACT_BOOKKEEPING)


StarTable = DimensionTable | FactTable
