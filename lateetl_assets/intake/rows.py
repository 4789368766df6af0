"""The staged rows of one batch: its fields, and what the feed's rules make of each row."""

from collections import defaultdict
from typing import NamedTuple

from sqlglot import exp

from lateetl_assets.audit.indicators import Indicator, flags
from lateetl_assets.intake.values.fields import Fields
from lateetl_assets.intake.values.layers import Layers
from lateetl_assets.intake.values.reading import Faults, first_reason
from lateetl_assets.model.types import DOUBLE, INTEGER, TEXT, table_columns
from lateetl_assets.warehouse.engine import values
from lateetl_assets.warehouse.sql import Sql, Value, cast, node, sql, text

_SELECT = "SELECT datafeed_key, _line, $value AS $name FROM layers"


class Observation(NamedTuple):
    # NULL on a line that does not make it.
    name: Value
    value: Value = None
    number: Value = None


def staged_rows(fields: Fields) -> Sql:
    """A query with the columns that `Staged` promises."""
    feed, layers = fields.feed, fields.layers
    is_deletion = _flag(fields, feed.deleted)
    columns, faults, indicators = _apply_fields(fields, is_deletion)
    is_filtered, filter_faults = _apply_filter(fields, is_deletion)
    observations, nameless = _observations(fields)
    faults = [*filter_faults, *faults, *_unless(is_deletion, nameless)]
    if lack := fields.wanted.lack(fields.batch.headers):
        is_filtered, faults = None, [(sql("TRUE"), text(lack))]
    if fields.batch.has_faults:
        faults.insert(0, (sql("_fault IS NOT NULL"), sql("_fault")))
    rejection = layers.let("$reason", reason=_null_if(is_filtered, first_reason(faults)))
    is_set_aside = sql(
        "$rejection IS NOT NULL OR $filtered", rejection=rejection, filtered=is_filtered or False
    )
    # Any row may yet be rejected by an expectation.
    keeps_all = any(each.when_failed == "reject" for each in feed.expectations)
    raw = fields.raw() if faults or is_filtered or keeps_all else cast(None, TEXT)
    columns |= {
        "_flags": sql("CAST($flags AS INTEGER)", flags=flags(indicators)),
        "_rejection": rejection,
        "_raw": sql("CASE WHEN $is_kept THEN $raw END", is_kept=keeps_all or is_set_aside, raw=raw),
        "_is_filtered": is_filtered or False,
    }
    if not feed.values:
        return layers.select(_SELECT, value=[*columns.values()], name=[*columns])
    has_none = layers.let("$is_aside OR $deletion", is_aside=is_set_aside, deletion=is_deletion or False)
    return _one_row_per_value(layers, columns | _by_slot(layers, observations, has_none), len(observations))


def _flag(fields: Fields, name: str | None) -> str | None:
    return fields.layers.let("coalesce($flag, FALSE)", flag=fields[name].value) if name else None


def _one_row_per_value(layers: Layers, columns: dict[str, Value], most: int) -> Sql:
    slots = values(table_columns(_slot=INTEGER), [(slot + 1,) for slot in range(most + 1)])
    unpivot = f"{_SELECT} CROSS JOIN $slots AS slots WHERE $observed IS NOT NULL"
    return layers.select(
        unpivot, value=[*columns.values()], name=[*columns], slots=slots, observed=columns["_name"]
    )


def _apply_fields(
    fields: Fields, is_deletion: Value
) -> tuple[dict[str, Value], Faults, dict[Indicator, Value]]:
    columns: dict[str, Value] = {}
    faults: Faults = []
    conditions: dict[Indicator, list[Value]] = defaultdict(list)
    is_truncation = _flag(fields, fields.feed.truncated)
    for name, declared in fields.declared.items():
        field = fields[name]
        # A truncation has no key, whatever a default or a formula would give it.
        is_keyless = is_truncation if declared.identifies and name[0] != "_" else None
        is_ignored = is_keyless if declared.identifies or name == fields.feed.deleted else is_deletion
        # A deletion keeps its declared values, which a later model may need, but joins no group.
        columns[name] = _null_if(is_ignored if declared.is_entry else is_keyless, field.value)
        faults += _unless(is_ignored, field.faults + field.breaches)
        for indicator, condition in field.flags:
            conditions[indicator].append(_null_if(is_ignored, condition))
    if fields.layout.adjusted:
        adjusted = fields.read(fields.layout.adjusted)
        faults += _unless(is_deletion, adjusted.faults)
        conditions[Indicator.is_adjusted].append(adjusted.value)
    return columns, faults, {flag: sql("any_of($when)", when=when) for flag, when in conditions.items()}


def _apply_filter(fields: Fields, is_deletion: Value) -> tuple[Value, Faults]:
    """A row is left out only on values that could be read, and a deletion only if it clearly fails."""
    condition = fields.wanted.filter
    if condition is None:
        return None, []
    is_kept, has_failed = fields.evaluate(sql("CAST($condition AS BOOLEAN)", condition=condition), None)
    faults = [fault for name in fields.wanted.fields_in(condition) for fault in fields[name].faults]
    faults.append((has_failed, text(f"the filter `{fields.feed.filter}` fails on this row")))
    doubts = [doubt for doubt, _ in faults] + [sql("_fault IS NOT NULL")] * fields.batch.has_faults
    if fields.feed.is_partial:
        is_cut, cut_faults = fields.lacks.of_filter()
        faults, doubts = [*cut_faults, *_unless(is_cut, faults)], [*doubts, is_cut]
    # A change event's deletion has only a key, and blanks or zeros beside it.
    doubts += [node(is_deletion)] * bool(fields.feed.truncated and is_deletion)
    is_filtered = "NOT coalesce($is_kept, $is_deletion) AND NOT coalesce(any_of($doubt), FALSE)"
    return (
        fields.layers.let(is_filtered, is_kept=is_kept, is_deletion=is_deletion or False, doubt=doubts),
        _unless(is_deletion, faults),
    )


def _observations(fields: Fields) -> tuple[list[Observation], Faults]:
    layout, factless = fields.layout, fields.feed.values.factless if fields.feed.values else ()
    observations, faults = [Observation(text(name)) for name in factless], []
    for header, (written, number) in layout.observed.items():
        value = fields.read(written).value
        if named := layout.observation_name:
            name = fields.read(named).value
            is_nameless = sql("$name IS NULL AND $value IS NOT NULL", name=name, value=value)
            faults.append((is_nameless, text(f"{named.column.header} is empty")))
        else:
            name = sql("CASE WHEN $value IS NOT NULL THEN $header END", value=value, header=text(header))
        observations.append(Observation(name, value, fields.read(number).value))
    return observations, faults


def _by_slot(layers: Layers, observations: list[Observation], has_none: Value) -> dict[str, Value]:
    """A line has a slot for each thing that it may observe, and a last one in case it observes nothing."""
    made = [
        each._replace(name=layers.let("$name", name=_null_if(has_none, each.name))) for each in observations
    ]
    nothing = sql("CASE WHEN all_of($name IS NULL) THEN '' END", name=[each.name for each in made])
    columns: dict[str, Value] = {}
    parts = zip(*made, Observation(nothing), strict=True)
    for column, kind, part in zip(("_name", "_value", "_number"), (TEXT, TEXT, DOUBLE), parts, strict=True):
        listed = layers.let("$listed", listed=exp.Array(expressions=[cast(item, kind) for item in part]))
        columns[column] = sql("$listed[_slot]", listed=listed)
    return columns


def _null_if(condition: Value, value: Value) -> Sql:
    if condition is None:
        return node(value)
    return sql("CASE WHEN NOT $condition THEN $value END", condition=condition, value=value)


def _unless(condition: Value, faults: Faults) -> Faults:
    return [(_null_if(condition, is_faulty), reason) for is_faulty, reason in faults]
