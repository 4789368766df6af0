"""A dimension as the loader reads it, and references to one, which dimensions have too."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

from lateetl_assets.model.declarations import Dimension
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.layout import VERSION_COLUMNS, Columns, keys_named, suffixed
from lateetl_assets.model.merge import SOURCE_RANK, Merge
from lateetl_assets.model.reference import Policy, WhenEmpty
from lateetl_assets.model.types import TEXT, TableColumn


class Target(Protocol):
    """A dimension or a fact."""

    @property
    def name(self) -> str: ...

    @property
    def table(self) -> str: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Lookup:
    """Something that a row needs from another table, and that may not have arrived yet."""

    name: str
    policy: Policy
    # The row's columns that say what it needs.
    key: tuple[TableColumn, ...]
    target: Target

    @property
    def named(self) -> Columns:
        """The key as the row gives it."""
        return self.key

    @property
    def missing(self) -> str:
        """The row's column that is true while it still lacks the real thing."""
        return f"_{self.name}_missing"

    @property
    def applied(self) -> str:
        """The working column that names the policy applied to the row, or is NULL if none was called for."""
        return f"_{self.name}_policy"

    @property
    def may_discard(self) -> bool:
        return self.policy.may("discard")

    @property
    def may_queue(self) -> bool:
        return self.policy.may("queue")


@dataclass(frozen=True, eq=False, kw_only=True)
class Link(Lookup):
    """A reference to one member."""

    target: "DimensionTable"
    when_empty: WhenEmpty = "unknown"
    # The column at whose time the version is chosen. With none, it is the current version.
    as_of: TableColumn | None = None
    repair: bool = True
    # Dimension attribute -> the row's column that stands in for it while the member is inferred.
    carry: dict[str, str] = field(default_factory=dict)
    # The lookups that supply the key. While one is missing, the key is unknown rather than empty.
    depends_on: tuple[Lookup, ...] = ()
    absent_from: tuple[str, ...] = ()
    # The columns behind the key that a partial row may take from the rows before it.
    merged: tuple[str, ...] = ()
    # A fact goes through these. Its own columns are then `unresolved`, and `key` is what they stand for.
    aliases: "AliasTable | None" = None
    unresolved: Columns = ()

    @property
    def named(self) -> Columns:
        return self.unresolved or self.key

    @property
    def surrogate_key(self) -> str:
        return f"{self.name}_key"

    @property
    def profile_key(self) -> str:
        return f"{self.name}_profile_key"

    @property
    def may_discard(self) -> bool:
        return super().may_discard or self.when_empty == "discard"


@dataclass(frozen=True, eq=False)
class DimensionTable:
    """A dimension. Codesets and the mappings of values are kept as dimensions too."""

    name: str
    table: str
    declared: Dimension
    feeds: tuple[Feed, ...]
    # The zone in which a date, as opposed to a timestamp, starts.
    timezone: str
    # Here a reference to the table itself still points to a stand-in. `links` has the real one.
    planned_links: tuple[Link, ...] = ()
    merge: Merge | None = None
    aliases: "AliasTable | None" = None

    noun = "member"
    is_log = is_replaced = is_replaced_by_file = False
    gathered = ()

    @cached_property
    def given(self) -> Columns:
        """The columns of a record."""
        folded = self.declared.key if self.declared.ignore_case else ()
        return tuple(
            TableColumn(each.name, each.type, each.name in folded and each.type == TEXT)
            for each in self.feeds[0].fields
        )

    def column(self, name: str) -> TableColumn:
        return next(column for column in self.given if column.name == name)

    @property
    def key(self) -> Columns:
        return tuple(self.column(name) for name in self.declared.key)

    @property
    def version_at(self) -> Columns:
        ranks = (column for column in self.given if column.name == SOURCE_RANK.name)
        return (*map(self.column, self.declared.version_at), *ranks)

    @property
    def follows_a_log(self) -> bool:
        """Whether its rows are change events."""
        return self.feeds[-1].truncated is not None

    @property
    def is_snapshot(self) -> bool:
        return self.declared.snapshot

    def removes_gone_rows(self, feed: Feed) -> bool:
        """What a snapshot lacks is deleted, and keeps its history."""
        return feed.source.when_gone == "remove" and not self.is_snapshot

    def of_type(self, *scd_types: int) -> Columns:
        """The attributes, which are the declared columns outside the key, of these SCD types."""
        return tuple(
            self.column(name)
            for name, column in self.declared.columns.items()
            if column.scd in scd_types and name not in self.declared.key and name != "is_deleted"
        )

    @cached_property
    def attributes(self) -> Columns:
        """What a version says about its member."""
        return (
            *self.of_type(0, 1, 2, 3, 6),
            *suffixed(self.of_type(6), "_current"),
            *suffixed(self.of_type(3, 6), "_previous"),
            *keys_named(*[self.profile_key] * bool(self.of_type(5))),
        )

    @cached_property
    def columns(self) -> Columns:
        return (
            *keys_named(self.surrogate_key),
            *self.key,
            *self.attributes,
            *self.pointers,
            *VERSION_COLUMNS,
        )

    @property
    def pointers(self) -> Columns:
        """The columns that are set once the versions are written, because they depend on other members."""
        return keys_named(*(link.surrogate_key for link in self.links))

    @cached_property
    def links(self) -> tuple[Link, ...]:
        return tuple(
            replace(link, target=self) if link.target.name == self.name else link
            for link in self.planned_links
        )

    @property
    def hierarchies(self) -> dict[str, Link]:
        """The references to itself, by the name of their bridge."""
        return {f"{self.bridge}_{link.name}": link for link in self.links if link.target is self}

    @property
    def inputs(self) -> tuple["DimensionTable", ...]:
        return tuple(dict.fromkeys(link.target for link in self.links if link.target is not self))

    @property
    def lookups(self) -> tuple[Link, ...]:
        return self.links

    @property
    def tracked(self) -> Columns:
        """The attributes whose change starts a version."""
        return self.of_type(2, 6)

    @property
    def followed(self) -> tuple[Link, ...]:
        """The references whose member's new version starts a version here too."""
        return tuple(link for link in self.links if link.as_of)

    @property
    def has_versions(self) -> bool:
        return bool(self.tracked or self.followed)

    @property
    def has_profiles(self) -> bool:
        return bool(self.of_type(4, 5))

    @property
    def needs_dates(self) -> bool:
        """Without history, and with no date asked for, the time of a record's load misleads nobody."""
        return bool(self.declared.effective_at or self.tracked) or self.has_profiles

    @property
    def surrogate_key(self) -> str:
        return f"{self.name}_key"

    @property
    def profile_key(self) -> str:
        return f"{self.name}_profile_key"

    @property
    def group_key(self) -> str:
        return f"{self.name}_group_key"

    @property
    def profiles(self) -> str:
        return f"dim_{self.name}_profile"

    @property
    def bridge(self) -> str:
        return f"bridge_{self.name}"

    @property
    def records(self) -> str:
        return f"lateetl_records_{self.name}"

    @property
    def stored(self) -> str:
        """The table that holds every row received, in any state."""
        return self.records

    @property
    def profile_spans(self) -> str:
        return f"lateetl_profile_spans_{self.name}"

    @property
    def groups(self) -> str:
        return f"lateetl_groups_{self.name}"

    @property
    def entry_lists(self) -> str:
        return f"lateetl_entry_lists_{self.name}"


class AliasTable(DimensionTable):
    """A row for each key that stands for another."""

    @property
    def to(self) -> Columns:
        return tuple(replace(part, name=f"to_{part.name}") for part in self.key)

    @property
    def final(self) -> Columns:
        """The key at the end of the chain. It is empty if the row is no alias after all."""
        return tuple(replace(part, name=f"final_{part.name}") for part in self.key)

    @property
    def pointers(self) -> Columns:
        return self.final
