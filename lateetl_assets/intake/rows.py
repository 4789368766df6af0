"""The staged rows of one batch: its fields, and what the feed's rules make of each row."""

from collections import defaultdict

from sqlglot import exp

from lateetl_assets.audit.indicators import Indicator, flags
from lateetl_assets.intake.fields import Fields
from lateetl_assets.intake.reading import first_reason
from lateetl_assets.model.types import DOUBLE, TEXT
from lateetl_assets.warehouse.sql import Sql, Value, cast, node, sql, text

Faults = list[tuple[Sql, Sql]]


def staged_rows(fields: Fields, fault: str | None = None) -> Sql:
    """A query with the columns that `Staged` promises. `fault` rejects every row."""
    feed, steps = fields.feed, fields.steps
    is_deletion = (
        steps.let("coalesce($flag, FALSE)", flag=fields[feed.deleted].value) if feed.deleted else None
    )
    columns, faults, indicators = _apply_fields(fields, is_deletion)
    is_filtered, filter_faults = _apply_filter(fields, is_deletion)
    observations, nameless = _observations(fields)
    faults = [*filter_faults, *faults, *_unless(is_deletion, nameless)]
    if fault:
        is_filtered, faults = None, [(sql("TRUE"), text(fault))]
    if fields.batch.has_faults:
        faults.insert(0, (sql("_fault IS NOT NULL"), sql("_fault")))
    rejection = steps.let("$reason", reason=_null_if(is_filtered, first_reason(faults)))
    is_set_aside = sql(
        "$rejection IS NOT NULL OR $filtered", rejection=rejection, filtered=is_filtered or False
    )
    raw = fields.raw() if faults or is_filtered else cast(None, TEXT)
    columns |= {
        "_flags": sql("CAST($flags AS INTEGER)", flags=flags(indicators)),
        "_rejection": rejection,
        "_raw": sql("CASE WHEN $is_set_aside THEN $raw END", is_set_aside=is_set_aside, raw=raw),
        "_is_filtered": is_filtered or False,
    }
    if feed.values:
        has_none = sql("$is_set_aside OR $deletion", is_set_aside=is_set_aside, deletion=is_deletion or False)
        columns |= _one_row_each(fields, observations, has_none)
    select = "SELECT datafeed_key, _line, $value AS $name FROM steps"
    return steps.select(select, value=[*columns.values()], name=[*columns])


def _apply_fields(
    fields: Fields, is_deletion: Value
) -> tuple[dict[str, Value], Faults, dict[Indicator, Value]]:
    values: dict[str, Value] = {}
    faults: Faults = []
    conditions: dict[Indicator, list[Value]] = defaultdict(list)
    for name, declared in fields.declared.items():
        field = fields[name]
        is_ignored = None if declared.identifies or name == fields.feed.deleted else is_deletion
        values[name] = _null_if(is_ignored, field.value)
        faults += _unless(is_ignored, field.faults + field.breaches)
        for indicator, condition in field.flags:
            conditions[indicator].append(_null_if(is_ignored, condition))
    if fields.layout.adjusted:
        adjusted = fields.read(fields.layout.adjusted)
        faults += _unless(is_deletion, adjusted.faults)
        conditions[Indicator.is_adjusted].append(adjusted.value)
    return values, faults, {flag: sql("any_of($when)", when=when) for flag, when in conditions.items()}


def _apply_filter(fields: Fields, is_deletion: Value) -> tuple[Value, Faults]:
    """A row is left out only on values that could be read, and a deletion only if it clearly fails."""
    condition = fields.wanted.filter
    if condition is None:
        return None, []
    is_kept, has_failed = fields.evaluate(sql("CAST($condition AS BOOLEAN)", condition=condition), None)
    faults = [fault for name in fields.wanted.fields_in(condition) for fault in fields[name].faults]
    faults.append((has_failed, text(f"the filter `{fields.feed.filter}` fails on this row")))
    doubts = [doubt for doubt, _ in faults] + [sql("_fault IS NOT NULL")] * fields.batch.has_faults
    is_filtered = "NOT coalesce($is_kept, $is_deletion) AND NOT coalesce(any_of($doubt), FALSE)"
    return (
        fields.steps.let(is_filtered, is_kept=is_kept, is_deletion=is_deletion or False, doubt=doubts),
        _unless(is_deletion, faults),
    )


def _observations(fields: Fields) -> tuple[list[Sql], Faults]:
    """What a line may observe, each NULL where it does not."""
    layout, values = fields.layout, fields.feed.values
    named = layout.observation_name
    long_name = fields.read(named).value if named else None
    observations = [_observation(text(name), True) for name in values.factless] if values else []
    faults = []
    for header, (written, number) in layout.observed.items():
        value = fields.read(written).value
        is_there = sql("$part IS NOT NULL", part=long_name or value)
        observations.append(
            _observation(long_name or text(header), is_there, value, fields.read(number).value)
        )
        if named:
            is_nameless = sql("$name IS NULL AND $value IS NOT NULL", name=long_name, value=value)
            faults.append((is_nameless, text(f"{named.column.header} is empty")))
    return observations, faults


def _observation(name: Value, is_there: Value, value: Value = None, number: Value = None) -> Sql:
    observation = "CASE WHEN $is_there THEN {'_name': $name, '_value': $value, '_number': $number} END"
    return sql(
        observation, is_there=is_there, name=name, value=cast(value, TEXT), number=cast(number, DOUBLE)
    )


def _one_row_each(fields: Fields, observations: list[Sql], has_none: Sql) -> dict[str, Value]:
    nothing = _observation(text(""), True)
    listed = exp.Array(expressions=observations or [_observation(text(""), False)])
    present = fields.steps.let("list_filter($listed, lambda seen: seen IS NOT NULL)", listed=listed)
    each = "unnest(CASE WHEN $has_none OR array_length($present) = 0 THEN [$nothing] ELSE $present END)"
    one = fields.steps.let(each, has_none=has_none, present=present, nothing=nothing)
    parts = ("_name", "_value", "_number")
    return {part: sql("struct_extract($one, $part)", one=one, part=text(part)) for part in parts}


def _null_if(condition: Value, value: Value) -> Sql:
    if condition is None:
        return node(value)
    return sql("CASE WHEN NOT $condition THEN $value END", condition=condition, value=value)


def _unless(condition: Value, faults: Faults) -> Faults:
    return [(_null_if(condition, is_faulty), reason) for is_faulty, reason in faults]
