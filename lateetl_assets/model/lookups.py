"""What only a fact looks up in dimensions: a group, a translation or a mapping."""

from dataclasses import dataclass

from lateetl_assets.model.dimension_table import DimensionTable, Link, Lookup
from lateetl_assets.model.types import TableColumn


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
    def whole_list(self) -> str:
        """The column that stands for all the entries of a row's group."""
        return f"_{self.name}_whole_list" if self.across_rows else self.key[0].name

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

    target: DimensionTable
    standard: TableColumn

    @property
    def codeset(self) -> str:
        return self.target.name.removeprefix("codeset_")


@dataclass(frozen=True)
class ObservedValues:
    metadata: Link
    # One per codeset that a mapping may name.
    translations: tuple[Translation, ...]
    # The row's unit column -> the key that falls back to the mapping's unit, or the kind of value.
    units: dict[str, str]
    # Whether one value can be queued while the others of its row are not.
    may_wait: bool
