"""From a declared dimension to its table."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from lateetl_assets.model.base import Mistake
from lateetl_assets.model.change_events import DELETED, TRUNCATED, following_the_log, reads_events
from lateetl_assets.model.column import DimensionColumn
from lateetl_assets.model.declarations import Dimension, Fact, Model, OneSource, Table
from lateetl_assets.model.dimension_table import DimensionTable, Link
from lateetl_assets.model.feed import Feed, FeedField
from lateetl_assets.model.layout import VALID_FROM
from lateetl_assets.model.merge import SOURCE_RANK, Merge, partial_fields
from lateetl_assets.model.reference import AS_OF_CURRENT, DimensionReference, Reference
from lateetl_assets.model.rules import (
    check_kind,
    check_names_are_free,
    check_same_type,
    check_versions,
    declared,
    key_types,
    within,
)
from lateetl_assets.model.source import Source
from lateetl_assets.model.types import TIME_KINDS, TIMESTAMP, TableColumn

# No source gives it. It is the time of the first snapshot that had the row.
SNAPSHOT_AT = FeedField("_snapshot_at", TIMESTAMP, header=None, identifies=True)


def feed_of(model: Model, name: str, table: Table, source_name: str, fields: tuple[FeedField, ...]) -> Feed:
    source = model.sources.get(source_name, Source())
    if reads_events(model, source_name) and table.deleted != DELETED.name:
        raise Mistake(
            f"{source_name} has change events, so it must be the one source of a dimension or a fact"
        )
    return Feed(
        name,
        source_name,
        source,
        source.timezone or model.timezone,
        fields,
        deleted=table.deleted,
        truncated=TRUNCATED.name if table.deleted == DELETED.name else None,
        filter=table.filter,
        adjusted=table.adjusted,
        expectations=table.expectations,
    )


def as_source_gives(
    table: Dimension | Fact, source_name: str, name: str, field: FeedField, *, is_absent: bool
) -> FeedField:
    """A field as one of a table's sources has it. `name` is what `from` and `without` call it."""
    own = table.sources.get(source_name, OneSource())
    if field == SOURCE_RANK:
        return replace(field, default=[*table.sources].index(source_name))
    # Each source of a partial table may order its rows in its own way, or not at all.
    orders = (*table.version_at, table.effective_at if isinstance(table, Dimension) else None)
    if is_absent and (
        not field.identifies or (table.partial and name in orders and field.when_empty != "reject")
    ):
        required = field.when_empty if field.dates_the_row else None
        return replace(field, header=None, other_headers=(), derive=None, when_empty=required)
    return field.named(own.from_[name]) if name in own.from_ else field


def plan_dimension(
    model: Model, name: str, dimension: Dimension, others: Mapping[str, DimensionTable]
) -> DimensionTable:
    links = []
    for role, reference in dimension.references.items():
        with within("references", role):
            if (reference.dimension or role) == name:
                target = _key_alone(model, name, dimension)
                dimension = _with_hierarchy(name, dimension, role)
            else:
                target = declared(reference.dimension or role, others, "dimension", "dimension")
            dimension = _with_key_columns(dimension, reference, target)
            links.append(_link(role, dimension.references[role], target))
    _check_columns(dimension)
    # A deletion flag named is_deleted simply is that column of the dimension.
    own_names = [each for each in dimension.columns if not each == dimension.deleted == "is_deleted"]
    fields = _fields(dimension)
    if reads_events(model, dimension.source):
        dimension, fields = following_the_log(dimension, fields, [dimension.ends_at])
    feeds = tuple(_feeds(model, name, dimension, fields))
    merge = Merge.of(feeds) if dimension.partial else None
    table = DimensionTable(name, f"dim_{name}", dimension, feeds, feeds[0].timezone, tuple(links), merge)
    elsewhere = [column.name for column in table.of_type(4, 5)] + ["datafeed_key"]
    if "is_deleted" in own_names:
        elsewhere.append("is_deleted")
    check_names_are_free(own_names, [column.name for column in table.columns] + elsewhere)
    return table


def _fields(dimension: Dimension) -> tuple[FeedField, ...]:
    fields = (
        *(_field(column, dimension) for column in dimension.columns),
        *[SNAPSHOT_AT] * dimension.snapshot,
    )
    return partial_fields(fields, [dimension.ends_at], dimension.sources) if dimension.partial else fields


def _feeds(model: Model, name: str, dimension: Dimension, fields: tuple[FeedField, ...]) -> Iterator[Feed]:
    for source_name, own in (dimension.sources or {str(dimension.source): OneSource()}).items():
        with within("sources", source_name):
            absent = set(own.without)
            for each in own.without:
                declared(
                    each, {**dimension.columns, **dimension.references}, "column or reference", "without"
                )
                absent.update(dimension.references[each].key if each in dimension.references else ())
            for each in own.from_:
                declared(each, dimension.columns, "column", "from", each)
        read = (
            as_source_gives(dimension, source_name, each.name, each, is_absent=each.name in absent)
            for each in fields
        )
        yield feed_of(model, name, dimension, source_name, tuple(read))


def _check_columns(dimension: Dimension) -> None:
    for name in dimension.key:
        if declared(name, dimension.columns, "column", "key").scd != 1:
            raise Mistake("a key never changes, so it takes no scd", "columns", name, "scd")
    check_kind(dimension.effective_at, dimension.columns, TIME_KINDS, "effective_at")
    check_kind(dimension.ends_at, dimension.columns, TIME_KINDS, "ends_at")
    check_versions(dimension.version_at, dimension.columns)
    check_kind(dimension.deleted, dimension.columns, ("boolean",), "deleted")


def _field(name: str, dimension: Dimension) -> FeedField:
    field = FeedField.of(name, dimension.columns[name])
    if name in dimension.key:
        return replace(field, when_empty="reject", identifies=True)
    if name == dimension.effective_at:
        has_history = any(column.scd != 1 for column in dimension.columns.values())
        return replace(field, identifies=True, dates_the_row=True, starts_a_version=has_history)
    if name in dimension.version_at:
        return replace(field, identifies=True)
    if any(name in each.key and each.on_empty_key == "reject" for each in dimension.references.values()):
        return replace(field, when_empty="reject")
    return field


def _with_key_columns(dimension: Dimension, reference: Reference, target: DimensionTable) -> Dimension:
    """A reference's key columns are attributes, of type 1 unless they are declared."""
    columns = dict(dimension.columns)
    for name, key_type in key_types(reference.key, target).items():
        column = columns.setdefault(name, DimensionColumn(type=key_type))
        check_same_type(name, column.type, key_type)
        if column.scd in (4, 5):
            raise Mistake(f"{name!r} is moved to the profile, so it cannot refer to a dimension", "key")
    return dimension.model_copy(update={"columns": columns})


def _key_alone(model: Model, name: str, dimension: Dimension) -> DimensionTable:
    """It stands in for a dimension that refers to itself, until that is planned."""
    columns = {each: column for each, column in dimension.columns.items() if each in dimension.key}
    bare = Dimension(source=name, key=dimension.key, columns=columns, ignore_case=dimension.ignore_case)
    return plan_dimension(model, name, bare, {})


def _with_hierarchy(name: str, dimension: Dimension, role: str) -> Dimension:
    """Whoever is at the top names nobody, and that is no fault."""
    reference = dimension.references[role]
    if role == name:
        raise Mistake(f"name a reference to itself for its role, such as parent, with dimension: {name}")
    if name == "ancestor":
        raise Mistake("its bridge would have ancestor_key twice. Rename the dimension")
    if reference.key == dimension.key:
        raise Mistake(f"that is the member's own key. Give the columns that name its {role}", "key")
    defaults = {"as_of": AS_OF_CURRENT, "when_empty": reference.when_empty or "not_applicable"}
    references = dimension.references | {role: reference.model_copy(update=defaults)}
    return dimension.model_copy(update={"references": references})


def _link(role: str, reference: DimensionReference, target: DimensionTable) -> Link:
    return Link(
        name=role,
        policy=reference,
        key=key_like(reference.key, target),
        target=target,
        when_empty=reference.on_empty_key,
        as_of=VALID_FROM if target.has_versions and not reference.as_of else None,
    )


def key_like(names: tuple[str, ...], target: DimensionTable) -> tuple[TableColumn, ...]:
    """Columns of these names that compare as the dimension's key does."""
    return tuple(
        TableColumn(name, part.type, part.ignore_case) for name, part in zip(names, target.key, strict=True)
    )
