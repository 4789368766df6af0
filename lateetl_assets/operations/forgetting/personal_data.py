"""Where the warehouse holds what is known of a dimension's members."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lateetl_assets.changes.replaced import Past
from lateetl_assets.facts.stored import recall
from lateetl_assets.model.dimension_table import AliasTable, DimensionTable, Link
from lateetl_assets.model.layout import SOURCE, Columns
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import FactTable, HeaderLink, StarTable
from lateetl_assets.operations.forgetting.subjects import Subjects
from lateetl_assets.warehouse.engine import Engine, Row, values
from lateetl_assets.warehouse.relations import among
from lateetl_assets.warehouse.sql import Value, select, sql, union_all


@dataclass(frozen=True)
class StandIn:
    """Columns of a fact that stand for the member of one of its links: a code, or the key of a header."""

    fact: FactTable
    link: Link
    columns: Columns


@dataclass(frozen=True)
class Location:
    """The rows of one table that name the members, and the columns in them that are personal."""

    table: StarTable
    subjects: Subjects
    # The table's columns that name the member. With none, only its raw rows can mention one.
    key: Columns
    personal: tuple[str, ...] = ()
    # Set if `key` only stands for the member, and is not its own key.
    stand_in: StandIn | None = None

    def names(self, engine: Engine, *, ever: bool = False) -> Sequence[Row]:
        """The values of `key` that name the members now or, with `ever`, once did."""
        members = self.subjects.members
        if (stand_in := self.stand_in) is None:
            return members
        rows, key = recall(stand_in.fact, stand_in.fact.rows), stand_in.link.key
        if ever:
            needed: dict[str, Value] = {each.name: each for each in (*key, *stand_in.columns)}
            rows = union_all(select(needed, each) for each in (rows, Past.of(stand_in.fact).replaced))
        theirs = among(rows, key, values(key, members))
        listing = "SELECT DISTINCT $column FROM $theirs AS fact WHERE all_of($column IS NOT NULL)"
        return engine.rows(sql(listing, column=stand_in.columns, theirs=theirs))


def locations(star: Star, subjects: Subjects) -> Iterator[Location]:
    dimension = subjects.dimension
    yield Location(dimension, subjects, subjects.key, personal_columns(dimension))
    places = [dimension.key.index(part) for part in subjects.key if part in dimension.key]
    sources = {feed.source_name for feed in dimension.feeds}

    def parts_of(key: Columns) -> Columns:
        return tuple(key[place] for place in places)

    if aliases := dimension.aliases:
        yield from (Location(aliases, subjects, parts_of(key)) for key in (aliases.key, aliases.to))
    for table in (each for each in star.tables.values() if each is not dimension):
        links = [
            replace(link, key=parts_of(link.key), unresolved=link.unresolved and parts_of(link.unresolved))
            for link in table.links
            if link.target is dimension and len(places) == len(subjects.key)
        ]
        for link in links:
            if isinstance(table, FactTable):
                yield from _of_fact(star, table, link, subjects)
            else:
                yield Location(table, subjects, link.key)
        is_grouped = isinstance(table, FactTable) and any(each.target is dimension for each in table.groups)
        if is_grouped or (not links and sources & {feed.source_name for feed in table.feeds}):
            yield Location(table, subjects, ())


def personal_columns(dimension: DimensionTable) -> tuple[str, ...]:
    """All that a record says, apart from who, when and whether it is a deletion."""
    if isinstance(dimension, AliasTable):
        return ()
    declared = dimension.declared
    kept = {*declared.key, *declared.version_at, declared.effective_at, declared.ends_at, declared.deleted}
    return tuple(
        column.name for column in dimension.given if column.name not in kept and column.name[0] != "_"
    )


def _of_fact(star: Star, fact: FactTable, link: Link, subjects: Subjects) -> Iterator[Location]:
    carried = _expendable(fact, [*link.carry.values()])
    yield Location(fact, subjects, link.named, carried)
    # A line that only inherits the member, and carries nothing for it, says nothing about it.
    if (link.depends_on or link.aliases) and (carried or fact.header not in link.depends_on):
        given = _as_given(fact, link)
        yield Location(fact, subjects, given, carried, StandIn(fact, link, given))
    if link.merged:
        # A partial row may say something of a member that only another row of its grain names.
        yield Location(fact, subjects, fact.declared_grain, carried, StandIn(fact, link, fact.declared_grain))
    if fact.header:
        yield from _of_header(fact, fact.header, link, carried, subjects)
    for lines in star.facts.values():
        if lines.header and lines.header.target is fact:
            copies = _expendable(lines, [name for name in carried if name in lines.header.inherited])
            if copies:
                stand_in = StandIn(fact, link, fact.declared_grain)
                yield Location(lines, subjects, lines.header.key, copies, stand_in)


def _of_header(
    lines: FactTable, header: HeaderLink, link: Link, carried: Sequence[str], subjects: Subjects
) -> Iterator[Location]:
    """A source of headers has no references of its own, only the columns that its lines inherit."""
    theirs = {ours.name: name for name, ours in header.inherited.items()}
    personal = tuple(theirs[name] for name in carried if name in theirs)
    if is_named := all(part.name in theirs for part in link.named):
        key = tuple(replace(part, name=theirs[part.name]) for part in link.named)
        yield Location(header.target, subjects, key, personal)
    if (link.aliases or not is_named) and (personal or header in link.depends_on):
        stand_in = StandIn(lines, link, header.key)
        yield Location(header.target, subjects, header.target.declared_grain, personal, stand_in)


def _as_given(fact: FactTable, link: Link) -> Columns:
    """The source's own columns from which the link's key is looked up. Sources may differ in their codes."""
    codes = {each.standard.name: each.key[0] for each in fact.translations}
    parts = [codes.get(part.name, part) for part in link.named]
    if header := fact.header:
        inherited = {column.name for column in header.inherited.values()}
        parts = [each for part in parts for each in (header.key if part.name in inherited else [part])]
    return tuple({part.name: part for part in (*parts, *({SOURCE} & {*fact.received}))}.values())


def _expendable(fact: FactTable, names: Sequence[str]) -> tuple[str, ...]:
    """The stored columns for these names, but not those that identify the fact or are its measures."""
    needed = {column.name for column in (*fact.grain, *(part for each in fact.links for part in each.named))}
    needed |= {column.name for column in (*fact.version_at, *fact.dates.values()) if column}
    needed |= {name for name, column in fact.declared.columns.items() if column.type.is_number}
    stored = {f"{name}{suffix}" for name in names for suffix in ("", "_original")}
    return tuple(column.name for column in fact.columns if column.name in stored - needed)
