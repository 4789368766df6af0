"""Which sources are dimensions, which are facts, and how they refer to each other."""

import re
from dataclasses import dataclass, field

from lateetl_assets.drafting import names
from lateetl_assets.drafting.cadence import Cadence, cadences, figures
from lateetl_assets.drafting.columns import Profile
from lateetl_assets.drafting.keys import Key, find_key, is_own_id, is_unique
from lateetl_assets.drafting.matches import Match, find_matches
from lateetl_assets.drafting.table_names import TableNames
from lateetl_assets.model.reference import WhenMissing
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
    cadence: Cadence
    references: list[Reference] = field(default_factory=list)
    # For lines with no date of their own: the fact that holds their headers.
    parent: Reference | None = None

    @property
    def is_snapshot(self) -> bool:
        return self.cadence is Cadence.EDITIONS and bool(self.key)

    @property
    def is_periodic(self) -> bool:
        """Whether the same key on another date is another fact, and no correction."""
        source, key = self.source, self.key
        if self.parent or source.own_time or not (key and source.found.dates):
            return False
        is_named = len(key) == 1 and is_own_id(key[0], source)
        return self.cadence is Cadence.READINGS or (self.cadence is Cadence.INCREMENTS and not is_named)


class Outline:
    def __init__(self, sources: list[Profile]) -> None:
        self.sources = sources
        self._keys = {
            source: find_key(source, [each for each in sources if each is not source]) for source in sources
        }
        self.cadences = cadences(self._keys)
        self._matches = {source: list(find_matches(source, self._keys)) for source in sources}
        self._headers = {source: match for source in sources if (match := self._header(source))}
        self._agree_on_types()
        self._names = TableNames()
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
        if source.own_time:
            return None
        key = self._keys[source]

        def is_part_of(whole: Profile) -> bool:
            is_named_so = source.entity.startswith(whole.entity) or names.is_of_lines(source.entity)
            return is_named_so and not source.is_of_things

        return next(
            (
                match
                for match in self._matches[source]
                if match.target.own_time
                and not match.target.is_of_things
                and match.filled == source.count
                and (match.column in key or is_part_of(match.target))
            ),
            None,
        )

    def _members(self, source: Profile) -> list[Match]:
        """The matches that name a member of a dimension. One that names an event stays a plain column."""
        return [match for match in self._matches[source] if match.target in self.dimensions]

    def _is_referred_to(self, source: Profile) -> bool:
        return any(match.target is source for each in self._matches.values() for match in each)

    def _is_dimension(self, source: Profile) -> bool:
        """Where the signs are mixed a source is both, as accounts are when they have a balance and a date."""
        return not self._is_fact(source) or (self._is_referred_to(source) and not self._is_of_events(source))

    def _is_fact(self, source: Profile) -> bool:
        key, is_referred_to = self._keys[source], self._is_referred_to(source)
        if len(key) != 1 or source in self._headers or self._is_of_events(source):
            return True
        if self.cadences[source] is Cadence.READINGS:
            return True
        numbers, refers = figures(source, key), bool(self._matches[source])
        if source.is_of_things and (is_referred_to or not any(names.is_sum(each.name) for each in numbers)):
            return False
        if not source.own_time:
            is_dated = bool(source.found.dates) and self.cadences[source] is Cadence.INCREMENTS
            return is_dated and bool(numbers) and not is_referred_to
        measures = any(each.type.kind != "integer" for each in numbers)
        return measures and refers if is_referred_to else measures or refers

    def _is_of_events(self, source: Profile) -> bool:
        """They have lines; or they link members at a time that is named for them, or is all that they say."""
        if any(match.target is source for match in self._headers.values()):
            return True
        if not (time := source.own_time) or source.is_of_things or not self._matches[source]:
            return False
        keys = {*self._keys[source], *(match.column for match in self._matches[source])}
        words = [each for each in source.columns if each.type == TEXT and each not in keys]
        return not words or time.name.startswith(source.entity)

    def _agree_on_types(self) -> None:
        """A key and the columns that name it are whole numbers only if all of them are."""
        matches = [match for each in self._matches.values() for match in each]
        for match in matches:
            if match.column.type == TEXT:
                self._keys[match.target][0].type = TEXT
        for match in matches:
            match.column.type = self._keys[match.target][0].type

    def _table(self, name: str, source: Profile) -> Table:
        key, cadence = self._keys[source], self.cadences[source]
        if not key and cadence is Cadence.EDITIONS:
            # A snapshot needs a grain. The whole row will do: a change is then a deletion and a new row.
            whole_row = tuple(filter(source.is_complete, source.columns))
            key = whole_row if whole_row and is_unique(source, whole_row, within="_turn") else ()
        return Table(self._names.table(name), source, key, cadence)

    def _closes_circle(self, match: Match, table: Table) -> bool:
        target = self.dimensions[match.target]
        return target is table or any(self._closes_circle(each.match, table) for each in target.references)

    def _refer(self, table: Table, matches: list[Match]) -> None:
        for match in sorted(matches, key=lambda match: (not match.is_named_for_it, len(match.column.name))):
            dimension = self.dimensions[match.target].name
            is_first = all(each.role != dimension for each in table.references)
            stem = names.without_id(match.column.name)
            if is_first and (match.is_named_for_it or not stem):
                role = dimension
            else:
                role = self._names.role(match.column.name, dimension)
            table.references.append(Reference(role, dimension, match))


def _fact_name(source: Profile) -> str:
    return names.table_name(re.sub(r"^(fact|raw|src|stg|tbl)_(?=[a-z])", "", source.found.name))
