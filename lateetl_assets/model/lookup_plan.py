"""What a fact looks up: its header, translations, mappings, members and groups."""

from dataclasses import replace

from lateetl_assets.model.base import Mistake
from lateetl_assets.model.declarations import Values
from lateetl_assets.model.dimension_plan import key_like
from lateetl_assets.model.dimension_table import Link, Lookup
from lateetl_assets.model.fact_columns import entry_fields, incoming_name, incoming_type
from lateetl_assets.model.fact_draft import FactDraft
from lateetl_assets.model.layout import SOURCE, VALUE_NAME
from lateetl_assets.model.lookups import GroupLink, ObservedValues, Translation
from lateetl_assets.model.reference import AS_OF_CURRENT, FactReference
from lateetl_assets.model.rules import check_kind, declared
from lateetl_assets.model.tables import HeaderLink
from lateetl_assets.model.types import TEXT, TIME_KINDS, TableColumn
from lateetl_assets.model.vocabularies import values_by_source


class LookupPlan:
    """Each kind of lookup may use what the kinds before it find."""

    def __init__(self, draft: FactDraft) -> None:
        self._draft, references = draft, draft.fact.references
        self.header = self._header()
        self.translations = {
            name: self._column_translation(name, column.codeset)
            for name, column in draft.columns.items()
            if column.codeset
        }
        self.values = self._values()
        self.links = tuple(self._link(role, each) for role, each in references.items() if each.key)
        self.groups = tuple(self._group(role, each) for role, each in references.items() if each.group)

    def _header(self) -> HeaderLink | None:
        draft = self._draft
        parent, header, columns = draft.fact.parent, draft.header, draft.columns
        if parent is None or header is None:
            return None
        key = tuple(
            replace(theirs, name=draft.incoming(name).name)
            for name, theirs in zip(parent.key, header.declared_grain, strict=True)
        )
        inherited = {
            name: TableColumn(incoming_name(name, columns[name]), incoming_type(columns[name]))
            for name in parent.inherit
        }
        return HeaderLink(name="parent", policy=parent, key=key, target=header, inherited=inherited)

    def _translation(self, name: str, codeset: str, code: str, standard: TableColumn) -> Translation:
        policy = self._draft.model.codesets[codeset]
        return Translation(
            name=name,
            policy=policy,
            key=(TableColumn(code, TEXT, policy.ignore_case),),
            target=self._draft.dimensions[f"codeset_{codeset}"],
            standard=standard,
        )

    def _column_translation(self, name: str, codeset: str) -> Translation:
        draft = self._draft
        declared(codeset, draft.model.codesets, "codeset", "columns", name, "codeset")
        code = incoming_name(name, draft.columns[name])
        return self._translation(f"{name}_code", codeset, code, draft.column(name))

    def _values(self) -> ObservedValues | None:
        fact, codesets = self._draft.fact, self._draft.model.codesets
        by_source = list(values_by_source(fact).values())
        if not by_source:
            return None
        policies = {(each.when_missing, each.max_wait, each.then) for each in by_source}
        if len(policies) > 1 or len(by_source) < len(fact.sources):
            raise Mistake("every source of a fact needs values, with the same when_missing", "sources")
        named = {each.codeset for values in by_source for each in values.mappings if each.codeset}
        for codeset in named:
            declared(codeset, codesets, "codeset", "values", "mappings")
        # A delivered mapping may name any codeset.
        is_open = any(values.source for values in by_source)
        translations = tuple(
            self._translation(f"{name}_value", name, "_value", TableColumn(f"_{name}_standard", TEXT))
            for name in codesets
            if is_open or name in named
        )
        metadata = self._metadata(by_source)
        may_be_missing = [*translations, *[metadata] * (is_open or len(by_source) > 1)]
        units = (pair for pair in fact.references.items() if pair[1].fallback == "value_kind")
        return ObservedValues(
            metadata=metadata,
            translations=translations,
            units={reference.key[0]: f"_{role}_or_kind" for role, reference in units},
            may_wait=any(each.policy.when_missing == "queue" for each in may_be_missing),
        )

    def _metadata(self, by_source: list[Values]) -> Link:
        names = {values.name for values in by_source}
        coded = tuple(each for name, each in self.translations.items() if name in names)
        if coded and len(names) > 1:
            raise Mistake("names can be translated only if every source has them in that column", "sources")
        target = self._draft.dimensions["metadata"]
        key = key_like((SOURCE.name, coded[0].standard.name if coded else VALUE_NAME.name), target)
        return Link(
            name="metadata",
            policy=by_source[0],
            key=key,
            target=target,
            when_empty="discard",
            depends_on=coded,
        )

    def _link(self, role: str, reference: FactReference) -> Link:
        draft = self._draft
        names, target = reference.key, draft.targets[role]
        suppliers: list[Lookup] = [self.translations[name] for name in names if name in self.translations]
        if self.header and any(name in draft.fact.inherited for name in names):
            suppliers.append(self.header)
        if reference.fallback == "value_kind":
            if self.values is None:
                raise Mistake("value_kind needs a fact with values", "references", role, "fallback")
            names = (self.values.units[names[0]],)
        resolved = tuple(f"_{role}_member_{n}" for n in range(len(names)))
        return Link(
            name=role,
            policy=reference,
            key=key_like(resolved if target.aliases else names, target),
            aliases=target.aliases,
            unresolved=key_like(names, target) if target.aliases else (),
            target=target,
            when_empty=reference.on_empty_key,
            as_of=self._as_of(role, reference),
            repair=reference.repair,
            carry=reference.carry,
            depends_on=tuple(suppliers),
            absent_from=() if reference.fallback or draft.fact.partial else self._absent_from(role),
            merged=tuple(each.name for each in map(draft.fields.get, names) if each and each.may_lack),
        )

    def _group(self, role: str, reference: FactReference) -> GroupLink:
        target = self._draft.targets[role]
        return GroupLink(
            name=role,
            policy=reference,
            key=(TableColumn(f"_{role}_list", TEXT),),
            target=target,
            when_empty=reference.when_empty or "unknown",
            as_of=self._as_of(role, reference),
            absent_from=self._absent_from(role),
            entries=tuple(names for names, _ in entry_fields(role, reference, target)),
            across_rows=reference.across_rows,
            aliases=target.aliases,
        )

    def _as_of(self, role: str, reference: FactReference) -> TableColumn | None:
        draft = self._draft
        if reference.as_of is None:
            return draft.event_at
        if reference.as_of == AS_OF_CURRENT:
            return None
        name = draft.fact.dates.get(reference.as_of, reference.as_of)
        check_kind(name, draft.columns, TIME_KINDS, "references", role, "as_of")
        return draft.column(name)

    def _absent_from(self, role: str) -> tuple[str, ...]:
        return tuple(name for name, source in self._draft.fact.sources.items() if role in source.without)
