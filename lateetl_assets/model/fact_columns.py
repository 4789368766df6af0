"""Every column that a fact reads, declared or implied by a reference, and the feeds that read them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from lateetl_assets.model.base import Mistake
from lateetl_assets.model.column import FROM_PATH, FactColumn
from lateetl_assets.model.declarations import Fact, FactSource, Model, Values
from lateetl_assets.model.dimension_plan import SNAPSHOT_AT, as_source_gives, feed_of
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.feed import Feed, FeedField, ValueColumns
from lateetl_assets.model.lookups import EntryFields
from lateetl_assets.model.merge import partial_fields
from lateetl_assets.model.reference import FactReference, FromColumn
from lateetl_assets.model.rules import check_same_type, declared, key_types, within
from lateetl_assets.model.types import DOUBLE, INTEGER, TEXT, TIMESTAMP, ColumnType
from lateetl_assets.model.vocabularies import values_by_source

DATED_BY_PATH = FeedField("_event_at", TIMESTAMP, header=None, default=FROM_PATH)


def all_columns(fact: Fact, dimensions: Mapping[str, DimensionTable]) -> dict[str, FactColumn]:
    columns = dict(fact.columns)
    for role, reference in fact.references.items():
        with within("references", role):
            target = declared(reference.dimension or role, dimensions, "dimension", "dimension")
            for name, key_type in (key_types(reference.key, target) if reference.key else {}).items():
                check_same_type(name, columns.setdefault(name, FactColumn(type=key_type)).type, key_type)
                if reference.on_empty_key == "reject" and not reference.fallback:
                    columns[name] = columns[name].model_copy(update={"when_empty": "reject"})
            attributes = {column.name: column for column in target.of_type(0, 1, 2, 3, 6)}
            for attribute, name in reference.carry.items():
                carried = declared(attribute, attributes, f"attribute of {target.name}", "carry", attribute)
                columns.setdefault(name, FactColumn(type=carried.type))
    for values in values_by_source(fact).values():
        if values.name in fact.grain:
            columns.setdefault(str(values.name), FactColumn(type=TEXT))
    return columns


def incoming_name(name: str, column: FactColumn) -> str:
    """A column that is translated or allocated keeps what came in under another name."""
    if column.codeset:
        return f"{name}_original"
    return f"_{name}_whole" if column.allocate else name


def incoming_type(column: FactColumn) -> ColumnType:
    return TEXT if column.codeset else column.type


def entry_fields(
    role: str, reference: FactReference, target: DimensionTable
) -> Iterator[tuple[EntryFields, list[FeedField]]]:
    """For each declared entry of a group, the names of its fields and the fields themselves."""
    for number, entry in enumerate(reference.group):
        with within("references", role, "group", number):
            types = key_types(entry.key, target)
            if entry.split and len(types) > 1:
                raise Mistake("a list can only name members whose key is one column", "split")
        prefix = f"_{role}_{number}"
        key = [
            FeedField(f"{prefix}_{part}", types[header], header, split=entry.split)
            for part, header in enumerate(types)
        ]
        qualities = [
            _quality(f"{prefix}_role", TEXT, entry.role),
            _quality(f"{prefix}_rank", INTEGER, entry.rank),
            _quality(f"{prefix}_weight", DOUBLE, entry.weight),
        ]
        names = EntryFields(tuple(part.name for part in key), bool(entry.split), *(q.name for q in qualities))
        yield names, [replace(field, is_entry=True) for field in (*key, *qualities)]


def _quality(name: str, column_type: ColumnType, given: str | float | FromColumn | None) -> FeedField:
    if isinstance(given, FromColumn):
        return FeedField(name, column_type, given.column)
    return FeedField(name, column_type, header=None, default=given)


def _shared(fact: Fact, columns: Mapping[str, FactColumn]) -> list[str]:
    """The columns that tie a line to its header, or to the lines that it shares an amount with."""
    allocated = (name for each in columns.values() if each.allocate for name in each.allocate.over)
    return [*fact.header_key, *allocated]


def never_lacked(fact: Fact, columns: Mapping[str, FactColumn]) -> list[str]:
    return [incoming_name(name, columns[name]) for name in _shared(fact, columns) if name in columns]


def row_fields(fact: Fact, columns: Mapping[str, FactColumn], *, is_dated: bool) -> dict[str, FeedField]:
    """The fields that are stored, by the name of the column that each is for."""
    identifying = {*fact.grain, *fact.set_by}
    fields = {}
    for name, column in columns.items():
        if name not in fact.inherited:
            required = name in (*identifying, *_shared(fact, columns), fact.event_at)
            fields[name] = replace(
                FeedField.of(name, column),
                name=incoming_name(name, column),
                type=incoming_type(column),
                when_empty="reject" if required else column.when_empty,
                identifies=name in (*identifying, *fact.version_at),
                dates_the_row=name == fact.event_at,
            )
    implied = [DATED_BY_PATH] if is_dated and not fact.event_at else []
    if fact.replace_by == "snapshot":
        implied.append(SNAPSHOT_AT)
    if fact.partial:
        merging = partial_fields([*fields.values()], never_lacked(fact, columns), fact.sources)
        fields, added = dict(zip(fields, merging, strict=False)), merging[len(fields) :]
        implied += added
    return fields | {field.name: field for field in implied}


def plan_feeds(
    model: Model,
    name: str,
    fact: Fact,
    fields: Mapping[str, FeedField],
    entries: Mapping[str, list[FeedField]],
    folded: Collection[str],
) -> Iterator[Feed]:
    values = values_by_source(fact)
    for source_name, own in (fact.sources or {str(fact.source): FactSource()}).items():
        feed = feed_of(model, name, fact, source_name, ())
        with within("sources", source_name):
            read = _as_this_source_gives(feed, fact, own, fields, entries)
        verbatim = {each.name for each in read if _is_verbatim(each, feed) and each.name not in folded}
        together = _read_together(fact, fields)
        sets = tuple(name for name in together if name in verbatim) if together else None
        yield replace(feed, fields=read, values=_value_columns(values.get(source_name)), sets=sets)


def _read_together(fact: Fact, fields: Mapping[str, FeedField]) -> tuple[str, ...]:
    """Equal rows of a log can only be told from resent ones by their number."""
    is_gathered = any(each.across_rows for each in fact.references.values())
    names = [*fields] if fact.append_only else fact.set_by or fact.grain * is_gathered
    return tuple(fields[name].name for name in names)


def _is_verbatim(field: FeedField, feed: Feed) -> bool:
    """Whether what differs in the source stays different. A cursor would read half a set by any other."""
    has_stand_in = field.default is not None or field.fallback_header
    return not (has_stand_in or field.round or field.nulls or feed.source.nulls)


def _as_this_source_gives(
    feed: Feed,
    fact: Fact,
    own: FactSource,
    fields: Mapping[str, FeedField],
    entries: Mapping[str, list[FeedField]],
) -> tuple[FeedField, ...]:
    for name in own.without:
        declared(name, {**fields, **fact.references}, "column or reference", "without")
    headers = {str(field.header): field for group in entries.values() for field in group if field.header}
    for name in own.from_:
        declared(name, {**fields, **headers}, "column", "from", name)
    given = {role: each for role, each in fact.references.items() if role not in own.without}
    needed = {*fact.grain, *(name for each in given.values() for name in each.key)}
    absent = {name for each in fact.references.values() for name in each.key} - needed | set(own.without)

    def adapted(name: str, field: FeedField, is_absent: bool) -> FeedField:
        return as_source_gives(fact, feed.source_name, name, field, is_absent=is_absent)

    read = {name: adapted(name, field, name in absent) for name, field in fields.items()}
    grouped = [
        adapted(str(field.header), field, role in own.without) for role in entries for field in entries[role]
    ]
    return (*_with_fallbacks(feed, fact, read).values(), *grouped)


def _with_fallbacks(feed: Feed, fact: Fact, fields: dict[str, FeedField]) -> dict[str, FeedField]:
    """Required dimensions that a source may not give: the organization, the calendar and the unit."""
    for reference in fact.references.values():
        if reference.fallback and (name := reference.key[0]) in fields:
            fields[name] = replace(fields[name], optional=True)
            if reference.fallback == "enterprise_id" and feed.source.enterprise_id:
                typed = FactColumn(type=fields[name].type, default=feed.source.enterprise_id)
                fields[name] = replace(fields[name], default=typed.default)
    event_at = fact.event_at or DATED_BY_PATH.name
    if feed.source.timestamp and event_at in fields:
        fields[event_at] = replace(fields[event_at], optional=True, fallback_header=feed.source.timestamp)
    return fields


def _value_columns(values: Values | None) -> ValueColumns | None:
    if values is None:
        return None
    if values.name:
        return ValueColumns(values.name, values.value)
    return ValueColumns(
        wide_headers=tuple(each.column for each in values.mappings if each.column),
        takes_other_columns=values.source is not None,
        factless=tuple(each.measurement for each in values.mappings if not each.column),
    )
