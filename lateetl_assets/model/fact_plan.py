"""From a declared fact to its table."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from lateetl_assets.model.base import Mistake
from lateetl_assets.model.column import FactColumn
from lateetl_assets.model.declarations import Fact, Model
from lateetl_assets.model.dimension_plan import SNAPSHOT_AT, key_like
from lateetl_assets.model.fact_columns import (
    DATED_BY_PATH,
    all_columns,
    entry_fields,
    incoming_name,
    incoming_type,
    plan_feeds,
    row_fields,
)
from lateetl_assets.model.reference import AS_OF_CURRENT, FactReference
from lateetl_assets.model.rules import (
    NUMBER_KINDS,
    TIME_KINDS,
    check_kind,
    check_names_are_free,
    check_same_type,
    declared,
    within,
)
from lateetl_assets.model.tables import (
    POSITION,
    SOURCE,
    VALUE_NAME,
    Columns,
    DimensionTable,
    Editions,
    FactTable,
    GroupLink,
    HeaderLink,
    Link,
    Lookup,
    ObservedValues,
    Share,
    Translation,
)
from lateetl_assets.model.types import DOUBLE, TEXT, TableColumn, table_columns
from lateetl_assets.model.vocabularies import values_by_source

_VALUE_GIVEN = (VALUE_NAME, *table_columns(_value=TEXT, _number=DOUBLE))
_VALUE_SHOWN = table_columns(value_number=DOUBLE, value_text=TEXT, value_original=TEXT)
# The public views add these.
_VIEW_COLUMNS = ("data_state", "data_state_key")


class FactPlanner:
    def __init__(
        self,
        model: Model,
        name: str,
        fact: Fact,
        dimensions: Mapping[str, DimensionTable],
        header: FactTable | None = None,
        *,
        is_dated: bool = True,
    ) -> None:
        self.model, self.name, self.fact, self.dimensions = model, name, fact, dimensions
        self.columns = all_columns(fact, dimensions)
        self.header = self._header_link(header) if header else None
        self._check_columns()
        self.fields = row_fields(fact, self.columns, is_dated=is_dated)
        self.targets = {role: dimensions[each.dimension or role] for role, each in fact.references.items()}
        self.folded = {
            part.name
            for role, each in fact.references.items()
            if each.key
            for part in key_like(each.key, self.targets[role])
            if part.ignore_case
        }
        self.entries = {
            role: list(entry_fields(role, each, self.targets[role]))
            for role, each in fact.references.items()
            if each.group
        }
        self.translations = {
            name: self._translation(name, column) for name, column in self.columns.items() if column.codeset
        }
        self.values = self._values()

    def table(self) -> FactTable:
        fact, references = self.fact, self.fact.references
        links = [self._link(role, each) for role, each in references.items() if each.key]
        groups = tuple(self._group(role, references[role]) for role in self.entries)
        staged_only = {role: [f for _, fields in each for f in fields] for role, each in self.entries.items()}
        shares = tuple(self._share(name, each) for name, each in self.columns.items() if each.allocate)
        originals = [each.key[0].name for each in self.translations.values()]
        table = FactTable(
            name=self.name,
            declared=fact,
            feeds=tuple(plan_feeds(self.model, self.name, fact, self.fields, staged_only)),
            timezone=self.model.timezone,
            given=self._given(groups),
            looked_up=self._looked_up(),
            shown=(*fact.columns, *originals, *(each.name for each in _VALUE_SHOWN if self.values)),
            grain=self._grain(),
            event_at=self._event_at(),
            version_at=self._version_at(),
            dates={"date_key": self._event_at()}
            | {f"{role}_date_key": self._column(name) for role, name in fact.dates.items()},
            header=self.header,
            translations=tuple(self.translations.values()),
            values=self.values,
            links=(*links, self.values.metadata) if self.values else tuple(links),
            groups=groups,
            shares=shares,
            editions=self._editions(),
            recoverable=self._recoverable(links, shares),
        )
        check_names_are_free(self.columns, [*(column.name for column in table.columns), *_VIEW_COLUMNS])
        return table

    def _check_columns(self) -> None:
        fact = self.fact
        own = {name: each for name, each in self.columns.items() if not self._is_inherited(name)}
        for key, names in (("grain", fact.grain), ("replace_by", self._set_names())):
            for name in names:
                declared(name, own, "column or reference key of this source", key)
        check_kind(fact.event_at, self.columns, TIME_KINDS, "event_at")
        check_kind(fact.version_at, own, (*TIME_KINDS, *NUMBER_KINDS), "version_at")
        check_kind(fact.deleted, own, ("boolean",), "deleted")
        for role, name in fact.dates.items():
            check_kind(name, self.columns, TIME_KINDS, "dates", role)

    def _is_inherited(self, name: str) -> bool:
        return self.fact.parent is not None and name in self.fact.parent.inherit

    def _set_names(self) -> tuple[str, ...]:
        return self.fact.replace_by if isinstance(self.fact.replace_by, tuple) else ()

    def _column(self, name: str) -> TableColumn:
        return TableColumn(name, self.columns[name].type)

    def _incoming(self, name: str) -> TableColumn:
        field = self.fields[name]
        return TableColumn(field.name, field.type, name in self.folded)

    def _given(self, groups: tuple[GroupLink, ...]) -> Columns:
        lists = (group.key[0] for group in groups)
        return (*map(self._incoming, self.fields), *lists, *(_VALUE_GIVEN if self.values else ()))

    def _looked_up(self) -> Columns:
        return (
            *(self.header.inherited.values() if self.header else ()),
            *(each.standard for each in self.translations.values()),
            *(_VALUE_SHOWN if self.values else ()),
            *(TableColumn(key, TEXT) for key in (self.values.units.values() if self.values else ())),
        )

    def _event_at(self) -> TableColumn | None:
        if self.fact.event_at:
            return self._column(self.fact.event_at)
        return self._incoming(DATED_BY_PATH.name) if DATED_BY_PATH.name in self.fields else None

    def _version_at(self) -> TableColumn | None:
        name = SNAPSHOT_AT.name if self.fact.replace_by == "snapshot" else self.fact.version_at
        return self._incoming(name) if name else None

    def _is_wide(self) -> bool:
        return any(not values.name for values in values_by_source(self.fact).values())

    def _row_grain(self) -> Columns:
        """What identifies a source row. Two sources' identifiers have nothing to do with each other."""
        if self.fact.append_only:
            return POSITION
        names = dict.fromkeys((*self._set_names(), *self.fact.grain))
        return (*[SOURCE] * (len(self.fact.sources) > 1), *map(self._incoming, names))

    def _grain(self) -> Columns:
        return (*self._row_grain(), *[VALUE_NAME] * self._is_wide())

    def _editions(self) -> Editions | None:
        version = tuple(filter(None, [self._version_at()]))
        source = (SOURCE,) * (len(self.fact.sources) > 1)
        if self._is_wide():
            if self.fact.replace_by not in ((), "file"):
                raise Mistake("wide values can be replaced by file, but not by set or snapshot", "replace_by")
            return Editions(self._row_grain(), (*version, *POSITION))
        if self.fact.replace_by == "snapshot":
            return Editions(source, (*version, POSITION[0]))
        if self._set_names():
            return Editions((*source, *map(self._incoming, self._set_names())), version or POSITION[:1])
        return None

    def _header_link(self, header: FactTable) -> HeaderLink:
        parent = self.fact.parent
        assert parent is not None
        key = []
        with within("parent"):
            for name, theirs in zip(parent.key, header.declared_grain, strict=True):
                column = self.columns.setdefault(name, FactColumn(type=theirs.type))
                check_same_type(name, incoming_type(column), theirs.type)
                key.append(replace(theirs, name=incoming_name(name, column)))
        inherited = {
            name: TableColumn(incoming_name(name, self.columns[name]), incoming_type(self.columns[name]))
            for name in parent.inherit
        }
        return HeaderLink(name="parent", policy=parent, key=tuple(key), target=header, inherited=inherited)

    def _translation(self, name: str, column: FactColumn) -> Translation:
        codeset = declared(str(column.codeset), self.model.codesets, "codeset", "columns", name, "codeset")
        return Translation(
            name=f"{name}_code",
            policy=codeset,
            key=(TableColumn(incoming_name(name, column), TEXT, codeset.ignore_case),),
            target=self.dimensions[f"codeset_{column.codeset}"],
            standard=self._column(name),
        )

    def _values(self) -> ObservedValues | None:
        by_source = list(values_by_source(self.fact).values())
        if not by_source:
            return None
        policies = {(each.when_missing, each.max_wait, each.then) for each in by_source}
        if len(policies) > 1 or len(by_source) < len(self.fact.sources):
            raise Mistake("every source of a fact needs values, with the same when_missing", "sources")
        named = {each.codeset for values in by_source for each in values.mappings if each.codeset}
        for codeset in named:
            declared(codeset, self.model.codesets, "codeset", "values", "mappings")
        is_open = any(values.source for values in by_source)
        metadata = self.dimensions["metadata"]
        names = {values.name for values in by_source}
        coded = tuple(each for name, each in self.translations.items() if name in names)
        if coded and len(names) > 1:
            raise Mistake("names can be translated only if every source has them in that column", "sources")
        key = key_like((SOURCE.name, coded[0].standard.name if coded else VALUE_NAME.name), metadata)
        codesets = [name for name in self.model.codesets if is_open or name in named]
        waits = [self.model.codesets[name] for name in codesets] + by_source * (is_open or len(by_source) > 1)
        return ObservedValues(
            may_wait=any(policy.when_missing == "queue" for policy in waits),
            metadata=Link(
                name="metadata",
                policy=by_source[0],
                key=key,
                target=metadata,
                when_empty="discard",
                depends_on=coded,
            ),
            translations=tuple(map(self._value_translation, codesets)),
            units={
                each.key[0]: f"_{role}_or_kind"
                for role, each in self.fact.references.items()
                if each.fallback == "value_kind"
            },
        )

    def _value_translation(self, name: str) -> Translation:
        codeset = self.model.codesets[name]
        return Translation(
            name=f"{name}_value",
            policy=codeset,
            key=(TableColumn("_value", TEXT, codeset.ignore_case),),
            target=self.dimensions[f"codeset_{name}"],
            standard=TableColumn(f"_{name}_standard", TEXT),
        )

    def _as_of(self, role: str, reference: FactReference) -> TableColumn | None:
        if reference.as_of is None:
            return self._event_at()
        if reference.as_of == AS_OF_CURRENT:
            return None
        name = self.fact.dates.get(reference.as_of, reference.as_of)
        check_kind(name, self.columns, TIME_KINDS, "references", role, "as_of")
        return self._column(name)

    def _absent_from(self, role: str) -> tuple[str, ...]:
        return tuple(name for name, source in self.fact.sources.items() if role in source.without)

    def _link(self, role: str, reference: FactReference) -> Link:
        names = reference.key
        suppliers: list[Lookup] = [self.translations[name] for name in names if name in self.translations]
        if self.header and any(map(self._is_inherited, names)):
            suppliers.append(self.header)
        if reference.fallback == "value_kind":
            if self.values is None:
                raise Mistake("value_kind needs a fact with values", "references", role, "fallback")
            names = (self.values.units[names[0]],)
        return Link(
            name=role,
            policy=reference,
            key=key_like(names, self.targets[role]),
            target=self.targets[role],
            when_empty=reference.on_empty_key,
            as_of=self._as_of(role, reference),
            repair=reference.repair,
            carry=reference.carry,
            depends_on=tuple(suppliers),
            absent_from=() if reference.fallback else self._absent_from(role),
        )

    def _group(self, role: str, reference: FactReference) -> GroupLink:
        return GroupLink(
            name=role,
            policy=reference,
            key=(TableColumn(f"_{role}_list", TEXT),),
            target=self.targets[role],
            when_empty=reference.when_empty or "unknown",
            as_of=self._as_of(role, reference),
            absent_from=self._absent_from(role),
            entries=tuple(names for names, _ in self.entries[role]),
            across_rows=reference.across_rows,
        )

    def _share(self, name: str, column: FactColumn) -> Share:
        assert column.allocate is not None
        over = column.allocate.over or (self.fact.parent.key if self.fact.parent else ())
        with within("columns", name, "allocate"):
            check_kind(name, self.columns, ("decimal", "integer"))
            check_kind(column.allocate.by, self.columns, NUMBER_KINDS, "by")
            if not over:
                raise Mistake("give over: the columns that the lines of one header share")
            for each in over:
                declared(each, self.columns, "column", "over")
        whole = incoming_name(name, column)
        return Share(self._column(name), whole, tuple(map(self._column, over)), column.allocate.by)

    def _recoverable(self, links: list[Link], shares: tuple[Share, ...]) -> dict[str, Link]:
        uses = Counter(
            [
                *self.fact.columns,
                *self.fact.grain,
                *self._set_names(),
                *(self.fact.parent.key if self.fact.parent else ()),
                *(column.name for share in shares for column in share.over),
                *(name for link in links for name in link.carry.values()),
                *(part.name for link in links for part in link.key),
            ]
        )
        return {
            part.name: link
            for link in links
            for part in link.key
            if uses[part.name] == 1 and part.name in self.fields
        }
