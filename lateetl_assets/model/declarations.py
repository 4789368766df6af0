"""The model as users write it in lateetl.yaml."""

from datetime import timedelta
from pathlib import Path
from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from lateetl_assets.model.address import Place
from lateetl_assets.model.base import (
    Declaration,
    Description,
    Duration,
    Headers,
    Mistake,
    Names,
    Prose,
    TableName,
    TimeZone,
)
from lateetl_assets.model.column import DimensionColumns, FactColumns
from lateetl_assets.model.expression import Expression
from lateetl_assets.model.publish import Copies
from lateetl_assets.model.quality import Checks, Expectation
from lateetl_assets.model.reference import DimensionReference, FactReference, Policy
from lateetl_assets.model.schedule import Automation, Scheduled
from lateetl_assets.model.source import Source
from lateetl_assets.model.variables import WithPlaces
from lateetl_assets.model.warehouse import Warehouse

DEFAULT_LANDING = "landing"
# The keys that declare tables. The others say where things are, and an address may hold credentials.
TABLE_KEYS = {"timezone", "sources", "dimensions", "facts", "codesets", "calendar"}


class OneSource(Declaration):
    """How one of a table's several sources differs from the table's own declaration."""

    from_: dict[str, Headers] = Field(default_factory=dict, alias="from")
    without: Names = ()


class Table(Scheduled, WithPlaces):
    """The keys that dimensions and facts share."""

    PLACES = ("profile",)

    description: Description = Field(default_factory=Prose)
    partial: bool = False
    version_at: Names = ()
    deleted: str | None = None
    # The share of its members or facts that one snapshot may delete.
    max_deleted: float = Field(0.5, ge=0, le=1)
    filter: Expression | None = None
    adjusted: str | None = None
    expectations: tuple[Expectation, ...] = ()
    profile: Path | None = None
    checks: Checks = Field(default_factory=Checks)


class Aliases(Declaration):
    """A source that says which keys now stand for which members."""

    source: str
    from_: Names = Field(min_length=1, alias="from")
    to: Names = Field(min_length=1)


class Dimension(Table):
    source: str | None = None
    sources: dict[str, OneSource] = Field(default_factory=dict)
    key: Names = Field(min_length=1)
    columns: DimensionColumns
    effective_at: str | None = None
    ends_at: str | None = None
    snapshot: bool = False
    ignore_case: bool = False
    references: dict[TableName, DimensionReference] = Field(default_factory=dict)
    aliases: Aliases | None = None

    @model_validator(mode="after")
    def _snapshots_are_dated_by_their_path(self) -> Self:
        for key in ("effective_at", "ends_at"):
            if self.snapshot and getattr(self, key):
                raise Mistake(f"a snapshot holds as of the date in its path, so it takes no {key}", key)
        return self

    @model_validator(mode="after")
    def _has_sources_that_go_together(self) -> Self:
        if (self.source is None) == (not self.sources):
            raise Mistake("give either source, or sources for several")
        if self.snapshot and (self.partial or len(self.sources) > 1):
            message = "a snapshot has every member whole, so it is not partial and has one source"
            raise Mistake(f"{message}. Without `snapshot`, records take the date in their path", "snapshot")
        if self.partial and self.ends_at and len(self.sources) > 1:
            raise Mistake("another source's record would undo the end. Use deleted instead", "ends_at")
        return self


class Mapping(Declaration):
    """What a wide column, or a name in the name column, measures. With neither, the fact is factless."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    measurement: str
    column: str | None = None
    name: str | None = None
    unit: str | None = None
    type: Literal["number", "text"] | None = None
    codeset: str | None = None


class Values(Policy):
    """One fact per observed value, from wide columns or from `name` and `value` columns."""

    name: str | None = None
    value: str | None = None
    mappings: tuple[Mapping, ...] = ()
    source: str | None = None

    @model_validator(mode="after")
    def _is_wide_or_long(self) -> Self:
        if (self.name is None) != (self.value is None):
            raise Mistake("name and value go together. For wide columns, give neither")
        misplaced, fitting = ("column", "name") if self.name else ("name", "column")
        for position, mapping in enumerate(self.mappings):
            if getattr(mapping, misplaced):
                raise Mistake(f"these values are mapped by {fitting}", "mappings", position, misplaced)
        if not (self.name or self.mappings or self.source):
            raise Mistake("wide values need mappings, or a source that delivers them")
        return self


class FactSource(OneSource):
    values: Values | None = None


class Parent(Policy):
    """The header of a fact's lines: another fact, or a source that holds only headers."""

    key: Names = Field(min_length=1)
    fact: str | None = None
    source: str | None = None
    inherit: Names = ()
    grain: Names = ()
    version_at: str | None = None
    deleted: str | None = None

    @model_validator(mode="after")
    def _names_one_header(self) -> Self:
        if (self.fact is None) == (self.source is None):
            raise Mistake("give either fact or source")
        if self.may("infer"):
            raise Mistake("a header cannot be inferred. Valid: unknown, queue, discard", "when_missing")
        if self.fact and (self.grain or self.version_at or self.deleted):
            raise Mistake("a parent fact has its own grain, version_at and deleted")
        return self


class Fact(Table):
    source: str | None = None
    sources: dict[str, FactSource] = Field(default_factory=dict)
    grain: Names = ()
    append_only: bool = False
    event_at: str | None = None
    replace_by: Literal["file", "snapshot"] | tuple[str, ...] = ()
    dates: dict[TableName, str] = Field(default_factory=dict)
    columns: FactColumns = Field(default_factory=dict)
    references: dict[TableName, FactReference] = Field(default_factory=dict)
    parent: Parent | None = None
    values: Values | None = None

    @model_validator(mode="after")
    def _has_a_source_and_a_grain(self) -> Self:
        if (self.source is None) == (not self.sources):
            raise Mistake("give either source, or sources for several")
        if not self.append_only and not self.grain:
            raise Mistake("give grain (the columns that identify a fact), or append_only: true for a log")
        for key in ("grain", "version_at", "deleted", "replace_by"):
            if self.append_only and getattr(self, key) not in (None, (), "file"):
                raise Mistake(f"an append_only log is never corrected, so it takes no {key}", key)
        if self.replace_by == "snapshot" and self.version_at:
            raise Mistake("a snapshot's version is the date in its path, so it takes no other", "version_at")
        return self

    @property
    def set_by(self) -> tuple[str, ...]:
        """The columns whose rows are replaced together."""
        return self.replace_by if isinstance(self.replace_by, tuple) else ()

    @property
    def header_key(self) -> tuple[str, ...]:
        return self.parent.key if self.parent else ()

    @property
    def inherited(self) -> tuple[str, ...]:
        return self.parent.inherit if self.parent else ()

    @property
    def clash_with_partial(self) -> str | None:
        clashes = {
            "append_only, whose rows have no grain to share": self.append_only,
            "sets or snapshots, which are sent whole": self.replace_by not in ((), "file"),
            "values, which are a fact each": self.values
            or any(each.values for each in self.sources.values()),
            "a group, which is sent whole": any(each.group for each in self.references.values()),
            "a codeset and several sources, whose codes may differ": len(self.sources) > 1
            and any(each.codeset for each in self.columns.values()),
        }
        return next((what for what, is_so in clashes.items() if is_so), None)

    @model_validator(mode="after")
    def _can_be_merged(self) -> Self:
        if self.partial and (clash := self.clash_with_partial):
            raise Mistake(f"partial does not go with {clash}", "partial")
        return self


class Codeset(Policy):
    """Translates a source's own codes into standard ones."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    codes: dict[str, str] = Field(default_factory=dict)
    by_source: dict[str, dict[str, str]] = Field(default_factory=dict)
    source: str | None = None
    ignore_case: bool = False


class Calendar(Declaration):
    """What dim_date has beyond its usual columns."""

    fiscal_year_starts: int | None = Field(None, ge=1, le=12)
    source: str | None = None
    key: Names = Field((), max_length=1)
    columns: DimensionColumns = Field(default_factory=dict)

    @property
    def attributes(self) -> DimensionColumns:
        return {name: each for name, each in self.columns.items() if name not in self.key}

    @model_validator(mode="after")
    def _has_whole_days(self) -> Self:
        given = (self.source, self.key, self.attributes)
        if any(given) and not all(given):
            raise Mistake("source, key (the column with the date) and columns go together")
        return self


class Model(WithPlaces):
    PLACES = ("warehouse", "landing", "publish", "memory_limit")

    warehouse: Warehouse = Path("warehouse.duckdb")
    landing: Place = DEFAULT_LANDING
    timezone: TimeZone = "UTC"
    sources: dict[str, Source] = Field(default_factory=dict)
    dimensions: dict[TableName, Dimension] = Field(default_factory=dict)
    facts: dict[TableName, Fact] = Field(default_factory=dict)
    codesets: dict[TableName, Codeset] = Field(default_factory=dict)
    calendar: Calendar = Field(default_factory=Calendar)
    automation: Automation = Field(default_factory=Automation)
    publish: Copies = ()
    lock_timeout: Duration = timedelta(minutes=1)
    memory_limit: str | None = None
