"""What one table reads from one source: the contract between the model and intake."""

from dataclasses import dataclass, replace
from typing import Literal

from sqlglot import exp

from lateetl_assets.model.column import Bounds, Column, Scalar
from lateetl_assets.model.quality import Expectation
from lateetl_assets.model.source import Source
from lateetl_assets.model.types import ColumnType


@dataclass(frozen=True)
class FeedField:
    """One typed column of a staged row."""

    name: str
    type: ColumnType
    # The source's name for it. With no header and nothing to derive, it is the default, or NULL.
    header: str | None
    derive: str | None = None
    optional: bool = False
    nulls: tuple[str, ...] = ()
    round: bool = False
    default: Scalar | None = None
    # The source column to use, ahead of the default, where this one is empty or absent.
    fallback_header: str | None = None
    bounds: Bounds | Literal["profile", "norms"] | None = None
    when_empty: Literal["flag", "reject"] | None = None
    # A deletion needs only these fields. Its others are kept if they can be read.
    identifies: bool = False
    # A default taken here is also flagged as a defaulted date.
    dates_the_row: bool = False
    # It is the effective time of a dimension that keeps history.
    starts_a_version: bool = False
    # The text is a list with this separator, and is staged as a list of `type`.
    split: str | None = None
    # It is part of a group's entry, and is stored only in that group's list.
    is_entry: bool = False
    # Further names that the source may have for it. A delivery gives the first that it has.
    other_headers: tuple[str, ...] = ()
    # A partial row that lacks it is staged with NULL, and with true in the field that is its `lack_of`.
    may_lack: bool = False
    lack_of: str | None = None

    @property
    def headers(self) -> tuple[str, ...]:
        return (self.header, *self.other_headers) if self.header else ()

    def named(self, names: str | tuple[str, ...]) -> "FeedField":
        """The field as it is read from a source's column, by one name or by several."""
        header, *others = (names,) if isinstance(names, str) else names
        return replace(self, header=header, other_headers=tuple(others), derive=None)

    @classmethod
    def of(cls, name: str, column: Column) -> "FeedField":
        field = cls(
            name,
            column.type,
            header=None,
            derive=column.derive,
            optional=column.optional,
            nulls=column.nulls,
            round=column.round,
            default=column.default,
            bounds=column.bounds,
            when_empty=column.when_empty,
        )
        return field if column.derive else field.named(column.from_ or name)


@dataclass(frozen=True)
class ValueColumns:
    """Where a source row keeps its observed values. Each becomes a staged row of its own."""

    # The long form: one value in each row.
    name_header: str | None = None
    value_header: str | None = None
    # The wide form: a value in each of these columns that is not empty, named after the column.
    wide_headers: tuple[str, ...] = ()
    # Mappings are delivered, so any column that no field reads may turn out to be a measurement.
    takes_other_columns: bool = False
    # Names that every row of the wide form gives, with no value.
    factless: tuple[str, ...] = ()


@dataclass(frozen=True)
class Feed:
    table: str
    source_name: str
    source: Source
    # The zone of times that have no offset.
    timezone: str
    fields: tuple[FeedField, ...]
    # The boolean field that marks a deletion.
    deleted: str | None = None
    # In change events, the boolean field that marks a deletion of everything.
    truncated: str | None = None
    # SQL over the source's row. A row for which it is not true is discarded.
    filter: str | None = None
    # The boolean source column that says a row was adjusted upstream.
    adjusted: str | None = None
    values: ValueColumns | None = None
    expectations: tuple[Expectation, ...] = ()
    # A cursor that reads one row reads all that agree with it in these fields. With None, it reads no others.
    sets: tuple[str, ...] | None = None
    # Rows written in the model itself, as text in the order of `fields`. They stand in for files.
    inline: tuple[tuple[str | None, ...], ...] | None = None

    @property
    def is_partial(self) -> bool:
        return any(field.lack_of for field in self.fields)

    def field_meant(self, reference: exp.Column, user: str | None) -> FeedField | None:
        """The field that a name in a formula means. In a field's own `derive`, it means the source's."""
        name = name_in(reference).lower()
        return next((each for each in self.fields if each.name.lower() == name and each.name != user), None)


def name_in(reference: exp.Column) -> str:
    """A JSON record's nested value is the column `address.city`, with quotes or without."""
    return ".".join(part.name for part in reference.parts)
