"""The tables that follow from a model, with every name and type worked out. The loader reads only these."""

from dataclasses import dataclass
from functools import cached_property

from lateetl_assets.model.declarations import Dimension, Fact
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.lookups import GroupLink, HeaderLink, Link, Lookup, ObservedValues, Translation
from lateetl_assets.model.types import BOOLEAN, DOUBLE, INTEGER, TEXT, TIMESTAMP, TableColumn, table_columns

Columns = tuple[TableColumn, ...]

# Where a row stands in its delivery. Sorted by these, rows are in delivery order.
POSITION = table_columns(datafeed_key=INTEGER, _line=INTEGER)
SOURCE = TableColumn("_source", TEXT)
VALUE_NAME = TableColumn("_name", TEXT, ignore_case=True)
VALUE_COLUMNS = (VALUE_NAME, *table_columns(_value=TEXT, _number=DOUBLE))
VERSION_COLUMNS = table_columns(
    valid_from=TIMESTAMP,
    valid_to=TIMESTAMP,
    is_current=BOOLEAN,
    is_inferred=BOOLEAN,
    is_deleted=BOOLEAN,
    created_audit_key=INTEGER,
    updated_audit_key=INTEGER,
    source_datafeed_key=INTEGER,
)
FACT_BOOKKEEPING = table_columns(
    audit_key=INTEGER,
    created_audit_key=INTEGER,
    _received_at=TIMESTAMP,
    _state=TEXT,
    _reason=TEXT,
    _is_conflict=BOOLEAN,
    _is_held_back=BOOLEAN,
)


def suffixed(columns: Columns, suffix: str) -> Columns:
    return tuple(TableColumn(f"{column.name}{suffix}", column.type) for column in columns)


def keys_named(*names: str) -> Columns:
    return tuple(TableColumn(name, INTEGER) for name in names)


@dataclass(frozen=True, eq=False)
class DimensionTable:
    """A dimension. Codesets and the mappings of values are kept as dimensions too."""

    name: str
    table: str
    declared: Dimension
    feeds: tuple[Feed, ...]
    # The zone in which a date, as opposed to a timestamp, starts.
    timezone: str
    links: tuple[Link, ...] = ()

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
        return tuple(map(self.column, self.declared.version_at))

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
        link_keys = keys_named(*(link.surrogate_key for link in self.links))
        return (*keys_named(self.surrogate_key), *self.key, *self.attributes, *link_keys, *VERSION_COLUMNS)

    @property
    def inputs(self) -> tuple["DimensionTable", ...]:
        return tuple(dict.fromkeys(link.target for link in self.links))

    @property
    def lookups(self) -> tuple[Link, ...]:
        return self.links

    @property
    def has_versions(self) -> bool:
        return bool(self.of_type(2, 6))

    @property
    def has_profiles(self) -> bool:
        return bool(self.of_type(4, 5))

    @property
    def needs_dates(self) -> bool:
        """Without history, and with no date asked for, the time of a record's load misleads nobody."""
        return bool(self.declared.effective_at) or self.has_versions or self.has_profiles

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
        return tuple(dict.fromkeys(lookup.target for lookup in self.lookups))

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
        return (*self.looked_up, *keys_named(*self.dates), *self.member_keys, *missing)

    @cached_property
    def columns(self) -> Columns:
        parts = (share.part for share in self.shares)
        return (*self.received, *self.outcomes, *parts, *FACT_BOOKKEEPING)


StarTable = DimensionTable | FactTable
