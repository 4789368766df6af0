"""What a row needs from other tables: a member, a group, a translation, a mapping or a header."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lateetl_assets.model.reference import Policy, WhenEmpty
from lateetl_assets.model.types import TableColumn

if TYPE_CHECKING:
    from lateetl_assets.model.tables import DimensionTable, FactTable


@dataclass(frozen=True, eq=False, kw_only=True)
class Lookup:
    """Something that a row needs from another table, and that may not have arrived yet."""

    name: str
    policy: Policy
    # The row's columns that say what it needs.
    key: tuple[TableColumn, ...]
    target: "DimensionTable | FactTable"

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

    @property
    def surrogate_key(self) -> str:
        return f"{self.name}_key"

    @property
    def profile_key(self) -> str:
        return f"{self.name}_profile_key"

    @property
    def may_discard(self) -> bool:
        return super().may_discard or self.when_empty == "discard"


@dataclass(frozen=True)
class EntryFields:
    """The staged fields that make one entry of a group, or a list of entries."""

    key: tuple[str, ...]
    is_list: bool
    role: str
    rank: str
    weight: str


@dataclass(frozen=True, eq=False, kw_only=True)
class GroupLink(Link):
    """A reference to several members. Its key is the signature of the row's list of entries."""

    entries: tuple[EntryFields, ...]
    across_rows: bool

    @property
    def surrogate_key(self) -> str:
        return f"{self.name}_group_key"

    @property
    def may_queue(self) -> bool:
        """A group of several rows also waits while one of them is rejected."""
        return super().may_queue or self.across_rows

    @property
    def fields(self) -> list[str]:
        return [name for entry in self.entries for name in (*entry.key, entry.role, entry.rank, entry.weight)]

    @property
    def complaint(self) -> str:
        """The working column that says what the group lacks."""
        return f"_{self.name}_complaint"

    @property
    def list_id(self) -> str:
        """The working column that numbers a row's case."""
        return f"_{self.name}_list_id"

    @property
    def whole_list(self) -> str:
        """The working column that stands for all the entries of a row's group."""
        return f"_{self.name}_whole_list"

    @property
    def is_broken(self) -> str:
        """The working column that says that another row of the group was rejected."""
        return f"_{self.name}_is_broken"

    @property
    def has_members(self) -> str:
        """The working column that says that the filter leaves some row of the group in."""
        return f"_{self.name}_has_members"


@dataclass(frozen=True, eq=False, kw_only=True)
class Translation(Lookup):
    """A code, and the column that gets its standard form."""

    target: "DimensionTable"
    standard: TableColumn

    @property
    def codeset(self) -> str:
        return self.target.name.removeprefix("codeset_")


@dataclass(frozen=True, eq=False, kw_only=True)
class HeaderLink(Lookup):
    target: "FactTable"
    # The header's column -> the line's column that takes its value.
    inherited: dict[str, TableColumn]


@dataclass(frozen=True)
class ObservedValues:
    metadata: Link
    # One per codeset that a mapping may name.
    translations: tuple[Translation, ...]
    # The row's unit column -> the key that falls back to the mapping's unit, or the kind of value.
    units: dict[str, str]
    # Whether one value can be queued while the others of its row are not.
    may_wait: bool
