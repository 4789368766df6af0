"""A whole model, checked, as the tables to load and the order to load them in."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import xxhash

from lateetl_assets.model.address import Address, DefaultFolder
from lateetl_assets.model.aliases import plan_aliases
from lateetl_assets.model.base import Mistake
from lateetl_assets.model.calendar import plan_own_days
from lateetl_assets.model.declarations import DEFAULT_LANDING, TABLE_KEYS, Fact, Model
from lateetl_assets.model.dimension_plan import plan_dimension
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.fact_columns import all_columns
from lateetl_assets.model.fact_draft import FactDraft
from lateetl_assets.model.fact_plan import plan_fact
from lateetl_assets.model.headers import header_fact, inheriting
from lateetl_assets.model.quality import check_quality_keys
from lateetl_assets.model.rules import declared, within
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.model.vocabularies import plan_codeset, plan_metadata, with_value_kinds
from lateetl_assets.model.warehouse import TrinoWarehouse

BUILT_IN_DIMENSIONS = ("date", "audit", "datafeed", "data_state")


@dataclass(frozen=True, eq=False)
class Star:
    model: Model
    # Paths in the model are relative to this folder.
    folder: Path
    # Both in loading order: each table comes after those that it looks things up in.
    dimensions: dict[str, DimensionTable]
    facts: dict[str, FactTable]

    @classmethod
    def of(cls, model: Model, folder: Path) -> "Star":
        star = cls.planned(model, folder)
        star._check_table_names()
        star._check_sources_are_used()
        star._check_quality_keys()
        star._check_cursors()
        return star

    @classmethod
    def planned(cls, model: Model, folder: Path) -> "Star":
        """Without the checks of the whole, for a model that a warehouse has accepted already."""
        dimensions = _plan_dimensions(model)
        return cls(model, folder.resolve(), dimensions, _plan_facts(model, dimensions))

    @cached_property
    def tables(self) -> dict[str, StarTable]:
        """In loading order: dimensions first, unless a source reads the model's own tables."""
        ordered: dict[str, StarTable] = {}

        def add(table: StarTable) -> None:
            if table.name not in ordered:
                for needed in (*table.inputs, *self.upstream(table)):
                    add(needed)
                ordered[table.name] = table

        for table in self._declared:
            add(table)
        return ordered

    def upstream(self, table: StarTable) -> list[StarTable]:
        """The model's tables that this one's sources read, apart from those that need it first."""
        return self._upstream[table]

    @property
    def _declared(self) -> list[StarTable]:
        return [*self.dimensions.values(), *self.facts.values()]

    @cached_property
    def _upstream(self) -> dict[StarTable, list[StarTable]]:
        found: dict[StarTable, list[StarTable]] = {table: [] for table in self._declared}

        def needs(table: StarTable, other: StarTable) -> bool:
            return table is other or any(needs(each, other) for each in (*table.inputs, *found[table]))

        for table in found:
            read = {name for feed in table.feeds for name in feed.source.tables_read}
            for other in found if read else ():
                if read & self._public_names(other) and not needs(other, table):
                    found[table].append(other)
        return found

    def _public_names(self, table: StarTable) -> set[str]:
        kinds = ("queue", "discards", "rejects", "unknowns", "waiting", "bridge", "changes")
        names = [table.table, f"{table.table}_history", f"{table.table}_profile"]
        names += [f"{kind}_{table.name}" for kind in kinds]
        names += table.hierarchies if isinstance(table, DimensionTable) else ()
        names += [f"dim_{role}" for role, target in self.roles.items() if target is table]
        return {name.lower() for name in names}

    @property
    def landing(self) -> Address:
        """An absolute folder, or a remote address."""
        landing = Address(self.model.landing)
        if landing.is_remote:
            return landing
        folder = str(self.folder / Path(landing).expanduser())
        return DefaultFolder(folder) if landing == DEFAULT_LANDING else Address(folder)

    @property
    def version(self) -> str:
        """Changes when the declarations of the tables do. It leaves out where they are kept."""
        meaning = self.model.model_dump_json(include=TABLE_KEYS, exclude_defaults=True)
        return xxhash.xxh3_64_hexdigest(meaning.encode())

    @property
    def roles(self) -> dict[str, DimensionTable]:
        """The references that are not named after their dimension. Each gets a view."""
        links = (link for table in self._declared for link in table.links)
        return {link.name: link.target for link in links if link.name != link.target.name}

    @property
    def grouped(self) -> set[DimensionTable]:
        """The dimensions that have a bridge."""
        return {link.target for fact in self.facts.values() for link in fact.groups}

    @property
    def date_roles(self) -> set[str]:
        return {f"{role}_date" for fact in self.facts.values() for role in fact.declared.dates}

    def kept_in(self, warehouse: Path | TrinoWarehouse) -> "Star":
        return replace(self, model=self.model.model_copy(update={"warehouse": warehouse}))

    def _check_table_names(self) -> None:
        profiles = (f"{name}_profile" for name, each in self.dimensions.items() if each.has_profiles)
        dimensions = [*BUILT_IN_DIMENSIONS, *self.dimensions, *self.roles, *self.date_roles, *profiles]
        facts = [*self.facts, *(f"{name}_history" for name in self.facts)]
        for names in (dimensions, facts, [*self.dimensions, *self.facts]):
            for name, uses in Counter(map(str.lower, names)).items():
                if uses > 1:
                    message = f"the name {name!r} is taken by another table or role"
                    raise Mistake(message, self._section_of(name), name)
        bridges = {each.bridge.lower() for each in self.grouped}
        for dimension in self.dimensions.values():
            for bridge, link in dimension.hierarchies.items():
                if bridge.lower() in bridges:
                    message = f"the name {bridge!r} is taken by another bridge"
                    raise Mistake(message, "dimensions", dimension.name, "references", link.name)
                bridges.add(bridge.lower())
        for table in self.tables.values():
            for link in table.links:
                if self.roles.get(link.name, link.target) is not link.target:
                    message = f"the role {link.name!r} is given to two dimensions. Rename one"
                    raise Mistake(message, self._section_of(table.name), table.name, "references", link.name)

    def _check_sources_are_used(self) -> None:
        used = {feed.source_name: feed for table in self.tables.values() for feed in table.feeds}
        for name in self.model.sources:
            declared(name, used, "source of any dimension or fact", "sources", name)

    def _check_quality_keys(self) -> None:
        """Only the planned table knows the references that it inherits."""
        for name, table in self.tables.items():
            each = table.declared
            with within(self._section_of(name), name):
                check_quality_keys(each.columns, each.references, each.profile, each.checks)

    def _check_cursors(self) -> None:
        for name, table in self.tables.items():
            is_whole = table.is_snapshot or table.is_replaced_by_file
            for feed in (each for each in table.feeds if each.source.cursor and is_whole):
                message = f"a cursor reads part of the source, and {name} takes each delivery for all of it"
                raise Mistake(f"{message}. Remove the cursor", "sources", feed.source_name, "cursor")

    def _section_of(self, name: str) -> str:
        return "dimensions" if name in self.dimensions else "facts"


def _in_order(needs: Mapping[str, list[str]], section: str) -> list[str]:
    known = {name: [each for each in needed if each in needs] for name, needed in needs.items()}
    try:
        return list(TopologicalSorter(known).static_order())
    except CycleError as error:
        circle = error.args[1]
        raise Mistake(f"these refer to each other: {' -> '.join(circle)}", section, circle[0]) from None


def _plan_dimensions(model: Model) -> dict[str, DimensionTable]:
    vocabularies = [plan_codeset(model, *each) for each in model.codesets.items()] + [plan_metadata(model)]
    planned = {table.name: table for table in (*vocabularies, plan_own_days(model)) if table}
    units = {
        reference.dimension or role
        for fact in model.facts.values()
        for role, reference in fact.references.items()
        if reference.fallback == "value_kind"
    }
    needs = {
        name: [
            target
            for role, each in dimension.references.items()
            if (target := each.dimension or role) != name
        ]
        for name, dimension in model.dimensions.items()
    }
    for name in _in_order(needs, "dimensions"):
        with within("dimensions", name):
            if name in planned:
                raise Mistake(f"the name {name!r} is taken by another table")
            table = plan_dimension(model, name, model.dimensions[name], planned)
            if table.declared.aliases:
                aliases = plan_aliases(model, table, table.declared.aliases)
                planned[aliases.name], table = aliases, replace(table, aliases=aliases)
            planned[name] = with_value_kinds(table) if name in units else table
    return planned


def _plan_facts(model: Model, dimensions: Mapping[str, DimensionTable]) -> dict[str, FactTable]:
    planned: dict[str, FactTable] = {}
    needs = {name: [str(fact.parent.fact)] if fact.parent else [] for name, fact in model.facts.items()}
    for name in _in_order(needs, "facts"):
        with within("facts", name):
            fact, header = _with_header(model, name, dimensions, planned)
            if header:
                planned[header.name] = header
            planned[name] = plan_fact(name, FactDraft(model, fact, dimensions, header))
    return planned


def _with_header(
    model: Model, name: str, dimensions: Mapping[str, DimensionTable], planned: Mapping[str, FactTable]
) -> tuple[Fact, FactTable | None]:
    fact = model.facts[name]
    if fact.parent is None:
        return fact, None
    columns = all_columns(fact, dimensions)
    with within("parent"):
        if fact.parent.fact:
            header = declared(fact.parent.fact, planned, "fact", "fact")
            return inheriting(fact, fact.parent, header), header
        if f"{name}_header" in model.facts:
            raise Mistake(f"the headers are kept as the fact {name}_header, but that name is taken")
        headers = header_fact(fact.parent, fact, columns)
        return fact, plan_fact(f"{name}_header", FactDraft(model, headers, dimensions, is_dated=False))
