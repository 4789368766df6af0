"""Which sources are dimensions, which are facts, and how they refer to each other."""

from dataclasses import dataclass, field

from lateetl_assets.drafting import names
from lateetl_assets.drafting.columns import Column, Profile
from lateetl_assets.drafting.keys import Key, Match, change_time, find_key, find_matches
from lateetl_assets.model.reference import WhenMissing
from lateetl_assets.model.star import BUILT_IN_DIMENSIONS
from lateetl_assets.model.types import TEXT


@dataclass(eq=False)
class Reference:
    role: str
    dimension: str
    match: Match
    when_missing: WhenMissing = "infer"


@dataclass(eq=False)
class Table:
    name: str
    source: Profile
    key: Key
    references: list[Reference] = field(default_factory=list)
    # For lines with no date of their own: the fact that holds their headers.
    parent: Reference | None = None


class Outline:
    def __init__(self, sources: list[Profile]) -> None:
        self.sources = sources
        entities = {source.entity for source in sources}
        self._keys = {source: find_key(source, entities) for source in sources}
        self._matches = {source: list(find_matches(source, self._keys)) for source in sources}
        self._headers = {source: match for source in sources if (match := self._header(source))}
        self._agree_on_types()
        self._taken = {*BUILT_IN_DIMENSIONS, "metadata"}
        self._roles: dict[tuple[str, str], str] = {}
        self.dimensions = {
            each: self._table(each.entity, each) for each in sources if self._is_dimension(each)
        }
        self.facts = {each: self._table(_fact_name(each), each) for each in sources if self._is_fact(each)}
        for table in self.dimensions.values():
            matches = self._members(table.source)
            self._refer(table, [each for each in matches if not self._closes_circle(each, table)])
        for table in self.facts.values():
            self._refer(table, self._members(table.source))
            if header := self._headers.get(table.source):
                table.parent = Reference("parent", self.facts[header.target].name, header, "queue")

    @property
    def tables(self) -> list[Table]:
        return [*self.dimensions.values(), *self.facts.values()]

    def _header(self, source: Profile) -> Match | None:
        """Undated rows that are numbered within, or named after, a dated source's rows are its lines."""
        if event_time(source):
            return None
        key = self._keys[source]
        return next(
            (
                match
                for match in self._matches[source]
                if event_time(match.target)
                and match.filled == source.count
                and (match.column in key or source.found.name.startswith(f"{match.target.entity}_"))
            ),
            None,
        )

    def _members(self, source: Profile) -> list[Match]:
        """The matches that name a member of a dimension, and not the source's header."""
        return [match for match in self._matches[source] if match is not self._headers.get(source)]

    def _is_dimension(self, source: Profile) -> bool:
        is_referred_to = any(match.target is source for each in self.sources for match in self._members(each))
        return is_referred_to or not self._is_fact(source)

    def _is_fact(self, source: Profile) -> bool:
        """A source can be both, as visits are when they have a cost and claims refer to them."""
        is_header = any(match.target is source for match in self._headers.values())
        if is_header or source in self._headers or not self._keys[source]:
            return True
        measures = any(each.type.kind in ("decimal", "double") for each in source.columns)
        refers = bool(self._matches[source])
        is_referred_to = any(match.target is source for each in self._matches.values() for match in each)
        if not any(time is not change_time(source) for time in times(source)):
            return False
        return measures and refers if is_referred_to else measures or refers

    def _agree_on_types(self) -> None:
        """A key and the columns that name it are whole numbers only if all of them are."""
        matches = [match for each in self._matches.values() for match in each]
        for match in matches:
            if match.column.type == TEXT:
                self._keys[match.target][0].type = TEXT
        for match in matches:
            match.column.type = self._keys[match.target][0].type

    def _table(self, name: str, source: Profile) -> Table:
        name = names.unused(name, self._taken)
        self._taken.add(f"{name}_history")
        return Table(name, source, self._keys[source])

    def _closes_circle(self, match: Match, table: Table) -> bool:
        target = self.dimensions[match.target]
        return target is table or any(self._closes_circle(each.match, table) for each in target.references)

    def _refer(self, table: Table, matches: list[Match]) -> None:
        for match in sorted(matches, key=lambda match: (not match.is_named_for_it, len(match.column.name))):
            dimension = self.dimensions[match.target].name
            is_first = all(each.role != dimension for each in table.references)
            role = dimension if is_first and match.is_named_for_it else self._role(match.column, dimension)
            table.references.append(Reference(role, dimension, match))

    def _role(self, column: Column, dimension: str) -> str:
        if (column.name, dimension) not in self._roles:
            role = names.table_name(names.without_id(column.name) or dimension)
            self._roles[column.name, dimension] = names.unused(role, self._taken)
        return self._roles[column.name, dimension]


def event_time(source: Profile) -> Column | None:
    def doubt(column: Column) -> tuple[bool, bool]:
        return names.is_other_time(column.name), names.is_change_time(column.name)

    return min(times(source), key=doubt, default=None)


def times(source: Profile) -> list[Column]:
    return [column for column in source.columns if column.type.is_time and source.is_complete(column)]


def _fact_name(source: Profile) -> str:
    return names.table_name(source.found.name.removeprefix("fact_"))
