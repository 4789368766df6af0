"""Codesets, the mappings of values, and the kinds of value.

Each is kept as a dimension whose records come from the model itself or from a source, so that a late
translation or mapping is just a late member.
"""

from collections.abc import Sequence
from dataclasses import replace

from lateetl_assets.model.base import Mistake
from lateetl_assets.model.column import DimensionColumn
from lateetl_assets.model.declarations import Codeset, Dimension, Fact, Model, Values
from lateetl_assets.model.dimension_plan import feed_of, plan_dimension
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.source import Source
from lateetl_assets.model.types import TEXT

ANY_SOURCE = "*"
VALUE_KINDS = ("Factless", "Numeric", "Text")

_REQUIRED = DimensionColumn(type=TEXT, when_empty="reject")
_OPTIONAL = DimensionColumn(type=TEXT, optional=True)


def plan_codeset(model: Model, name: str, codeset: Codeset) -> DimensionTable:
    columns = {
        "source": DimensionColumn(type=TEXT, optional=True, default=ANY_SOURCE),
        "code": _REQUIRED,
        "standard": _REQUIRED,
    }
    by_source = {ANY_SOURCE: codeset.codes, **codeset.by_source}
    rows = [(source, *pair) for source, codes in by_source.items() for pair in codes.items()]
    table = _vocabulary(model, f"codeset_{name}", columns, ignore_case=codeset.ignore_case)
    delivered = [_delivered(model, table, codeset.source)] if codeset.source else []
    return replace(table, table=table.name, feeds=(_inline(table, rows), *delivered))


def values_by_source(fact: Fact) -> dict[str, Values]:
    own = {name: source.values for name, source in fact.sources.items()} or {str(fact.source): None}
    return {name: values for name in own if (values := own[name] or fact.values)}


def plan_metadata(model: Model) -> DimensionTable | None:
    """dim_metadata, which the values of every fact share."""
    declared = [pair for fact in model.facts.values() for pair in values_by_source(fact).items()]
    if not declared:
        return None
    columns = {"source": _REQUIRED, "name": _REQUIRED, "measurement": _REQUIRED}
    columns |= dict.fromkeys(("unit", "type", "codeset"), _OPTIONAL)
    table = _vocabulary(model, "metadata", columns, ignore_case=True)
    rows = [
        (
            source,
            each.column or each.name or each.measurement,
            each.measurement,
            each.unit,
            each.type,
            each.codeset,
        )
        for source, values in declared
        for each in values.mappings
    ]
    described: dict[str, set[str]] = {}
    for source, values in declared:
        if values.source:
            described.setdefault(values.source, set()).add(source)
    delivered = [_mappings_feed(model, table, *pair) for pair in described.items()]
    return replace(table, feeds=(_inline(table, list(dict.fromkeys(rows))), *delivered))


def with_value_kinds(dimension: DimensionTable) -> DimensionTable:
    """Give a dimension of units the members that a value with no unit falls back to."""
    if [part.type for part in dimension.key] != [TEXT] or dimension.declared.snapshot:
        raise Mistake("fallback: value_kind needs a key of one text column, and no snapshots", "key")
    rows = [
        tuple(kind if column in dimension.key else None for column in dimension.given) for kind in VALUE_KINDS
    ]
    kinds = _inline(dimension, rows)
    plain = tuple(replace(field, when_empty=None, derive=None, header=field.name) for field in kinds.fields)
    return replace(dimension, feeds=(replace(kinds, fields=plain), *dimension.feeds))


def _vocabulary(
    model: Model, name: str, columns: dict[str, DimensionColumn], *, ignore_case: bool
) -> DimensionTable:
    dimension = Dimension(source=name, key=tuple(columns)[:2], columns=columns, ignore_case=ignore_case)
    return plan_dimension(model, name, dimension, {})


def _inline(table: DimensionTable, rows: Sequence[tuple[str | None, ...]]) -> Feed:
    return Feed(table.name, f"model:{table.name}", Source(), "UTC", table.feeds[0].fields, inline=tuple(rows))


def _delivered(model: Model, table: DimensionTable, source_name: str) -> Feed:
    return feed_of(model, table.name, table.declared, source_name, table.feeds[0].fields)


def _mappings_feed(model: Model, table: DimensionTable, source_name: str, described: set[str]) -> Feed:
    """A file of mappings needs a source column only if it describes several sources."""
    feed = _delivered(model, table, source_name)
    if len(described) > 1:
        return feed
    source, *others = feed.fields
    return replace(feed, fields=(replace(source, optional=True, default=min(described)), *others))
