"""A fact whose columns are all known and checked, from which its lookups and its table are planned."""

from collections.abc import Mapping
from dataclasses import replace

from lateetl_assets.model.change_events import CHANGED_AT, following_the_log, reads_events
from lateetl_assets.model.column import FactColumn
from lateetl_assets.model.declarations import Fact, Model
from lateetl_assets.model.dimension_plan import SNAPSHOT_AT, key_like
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.fact_columns import (
    DATED_BY_PATH,
    all_columns,
    incoming_type,
    never_lacked,
    row_fields,
)
from lateetl_assets.model.merge import SOURCE_RANK
from lateetl_assets.model.rules import check_kind, check_same_type, check_versions, declared, within
from lateetl_assets.model.tables import FactTable
from lateetl_assets.model.types import TIME_KINDS, TableColumn


class FactDraft:
    def __init__(
        self,
        model: Model,
        fact: Fact,
        dimensions: Mapping[str, DimensionTable],
        header: FactTable | None = None,
        *,
        is_dated: bool = True,
    ) -> None:
        """A fact that is dated but has no `event_at` takes its time from its path."""
        self.model, self.fact, self.dimensions, self.header = model, fact, dimensions, header
        self.columns = all_columns(fact, dimensions)
        self.targets = {role: dimensions[each.dimension or role] for role, each in fact.references.items()}
        self._add_header_key()
        self._check_columns()
        self.fields = row_fields(fact, self.columns, is_dated=is_dated)
        if reads_events(model, fact.source):
            self._follow_the_log()
        keys = (key_like(each.key, self.targets[role]) for role, each in fact.references.items() if each.key)
        self.folded = {part.name for key in keys for part in key if part.ignore_case}

    def column(self, name: str) -> TableColumn:
        """A column as the fact shows it, once it has been translated, inherited or allocated."""
        return TableColumn(name, self.columns[name].type)

    def incoming(self, name: str) -> TableColumn:
        """A column as the source gives it."""
        field = self.fields[name]
        return TableColumn(field.name, field.type, name in self.folded)

    @property
    def event_at(self) -> TableColumn | None:
        if self.fact.event_at:
            return self.column(self.fact.event_at)
        return self.incoming(DATED_BY_PATH.name) if DATED_BY_PATH.name in self.fields else None

    @property
    def version_at(self) -> tuple[TableColumn, ...]:
        names = (SNAPSHOT_AT.name,) if self.fact.replace_by == "snapshot" else self.fact.version_at
        return tuple(self.incoming(name) for name in (*names, SOURCE_RANK.name) if name in self.fields)

    def _follow_the_log(self) -> None:
        if DATED_BY_PATH.name in self.fields:
            self.fields[DATED_BY_PATH.name] = replace(CHANGED_AT, name=DATED_BY_PATH.name)
        whole = never_lacked(self.fact, self.columns)
        self.fact, fields = following_the_log(self.fact, [*self.fields.values()], whole)
        added = (field.name for field in fields[len(self.fields) :])
        self.fields = dict(zip([*self.fields, *added], fields, strict=True))

    def _add_header_key(self) -> None:
        if self.fact.parent and self.header:
            with within("parent"):
                for name, theirs in zip(self.fact.parent.key, self.header.declared_grain, strict=True):
                    column = self.columns.setdefault(name, FactColumn(type=theirs.type))
                    check_same_type(name, incoming_type(column), theirs.type)

    def _check_columns(self) -> None:
        fact = self.fact
        own = {name: each for name, each in self.columns.items() if name not in fact.inherited}
        for key, names in (("grain", fact.grain), ("replace_by", fact.set_by), ("parent", fact.header_key)):
            for name in names:
                declared(name, own, "column or reference key of this source", key)
        check_kind(fact.event_at, self.columns, TIME_KINDS, "event_at")
        check_versions(fact.version_at, own)
        check_kind(fact.deleted, own, ("boolean",), "deleted")
        for role, name in fact.dates.items():
            check_kind(name, self.columns, TIME_KINDS, "dates", role)
