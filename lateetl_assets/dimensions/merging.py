"""Partial rows become whole: each takes what it lacks from the rows before it. Facts merge this way too."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from sqlglot import exp

from lateetl_assets.audit.indicators import Indicator, flags
from lateetl_assets.intake.values.cells import text_unless_empty
from lateetl_assets.intake.values.formulas import boxed, is_close, zone_of_result
from lateetl_assets.model.feed import FeedField
from lateetl_assets.model.layout import TAKEN_FLAGS
from lateetl_assets.model.merge import Formula, Merge, awaited, lacked
from lateetl_assets.model.types import BOOLEAN, DATE, DOUBLE, INTEGER, TEXT, TIMESTAMP
from lateetl_assets.warehouse.constants import is_out_of_bounds, typed_constant
from lateetl_assets.warehouse.relations import Transform, chain
from lateetl_assets.warehouse.sql import Sql, Value, cast, numbered, select, sql, template, text, try_cast
from lateetl_assets.warehouse.text import normalised

# Why a formula gives nothing for the merged row, or NULL.
FAILURE = "_failure"
# Whether the filter keeps the merged row. It is NULL where the filter is.
PASSES = "_passes"


def merged(
    merge: Merge,
    rows: Value,
    names: Sequence[str],
    gives: Mapping[str, Value],
    key: Sequence[Value],
    order: Sequence[Value],
) -> Sql:
    """The columns in `names`, filled in, with `FAILURE`, `PASSES`, `TAKEN_FLAGS` and each one's `awaited`.

    `rows` have their own indicators in `_flags`. `gives` says for each kept column whether a row hands its
    value on. With no key, each row is alone.
    """
    kept = [field.name for field in merge.kept]
    last_values, notes = numbered("_last_value", kept), numbered("_note", kept)
    if key:
        carried = template(
            "dimensions/carry_forward",
            rows=rows,
            column=kept,
            gives=[gives[name] for name in kept],
            last_value=last_values,
            note=notes,
            key=key,
            order=order,
        )
    else:
        nothing: dict[str, Value] = dict.fromkeys(notes, cast(None, INTEGER))
        carried = select(nothing | dict(zip(last_values, kept, strict=True)), rows, keep_all=True)
    columns: dict[str, Value] = {name: name for name in names} | {FAILURE: cast(None, TEXT), PASSES: True}
    for field, last_value, note in zip(merge.kept, last_values, notes, strict=True):
        holes: dict[str, Value] = {"own": has_own(field.name), "note": note}
        filled = (
            "CASE WHEN $own THEN $column WHEN $note IS NULL THEN $default WHEN $note % 2 = 0 THEN $last END"
        )
        default = typed_constant(field.default, field.type, merge.timezone)
        columns[field.name] = sql(filled, column=field.name, last=last_value, default=default, **holes)
        columns[awaited(field.name)] = sql("NOT $own AND $note IS NULL", **holes)
    columns[TAKEN_FLAGS.name] = _taken_flags(merge, notes)
    return chain(select(columns, carried), _formulas(merge, [*columns]))


def has_own(name: str) -> Sql:
    return sql("NOT coalesce($lacked, false)", lacked=lacked(name))


def hands_on(merge: Merge, name: str, is_deletion: Value) -> Sql:
    """Whether later rows may take this column from a row. A deletion says nothing but that it is one."""
    is_mute = name not in merge.of_deletions and is_deletion
    return sql("$own AND NOT $is_mute", own=has_own(name), is_mute=is_mute)


def _taken_flags(merge: Merge, notes: list[str]) -> Sql:
    """A value keeps those indicators of the row that gave it which its own column can raise."""
    raising = {
        Indicator.is_out_of_bounds: [bool(field.bounds) for field in merge.kept],
        Indicator.has_missing_value: [field.when_empty == "flag" for field in merge.kept],
        Indicator.is_adjusted: [True] * len(notes),
        Indicator.failed_expectation: [True] * len(notes),
    }
    own = [has_own(field.name) for field in merge.kept]
    was_raised = "any_of($can AND NOT $own AND ($note & $bit) > 0)"
    return flags(
        {each: sql(was_raised, can=can, own=own, note=notes, bit=2 * each) for each, can in raising.items()}
    )


def _formulas(merge: Merge, names: list[str]) -> Iterator[Transform]:
    def setting(values: Mapping[str, Value]) -> Transform:
        names.extend(name for name in values if name not in names)
        return partial(select, {name: values.get(name, name) for name in names})

    def evaluating(formula: Formula) -> Transform:
        return partial(select, {"_boxed": boxed(_portable(formula))}, keep_all=True)

    for field, formula in merge.derived:
        yield evaluating(formula)
        yield setting(_derived(field, formula, merge.timezone))
        if field.bounds or field.when_empty:
            yield setting(_checked(field, formula, merge.timezone))
    if merge.filter:
        yield evaluating(merge.filter)
        failure = _failure(sql("_boxed IS NULL"), f"the filter `{merge.filter.text}` fails on the merged row")
        yield setting({PASSES: try_cast(sql("_boxed[1]"), BOOLEAN), FAILURE: failure})


def _portable(formula: Formula) -> Sql:
    """One date less another is a number of days in DuckDB, and an interval in Trino."""
    dates = {field.name for field in formula.inputs if field.type == DATE}

    def is_date(part: Sql) -> bool:
        if isinstance(part, exp.Cast):
            return part.is_type("date")
        return isinstance(part, exp.Column) and part.name in dates

    def in_days(part: Sql) -> Sql:
        if isinstance(part, exp.Sub) and is_date(part.left) and is_date(part.right):
            return sql("date_diff('day', $start, $end)", start=part.right, end=part.left)
        return part

    return formula.expression.transform(in_days)


def _derived(field: FeedField, formula: Formula, timezone: str) -> dict[str, Value]:
    """A row that had every input keeps the value that it was read with."""
    result, own = sql("_boxed[1]"), has_own(field.name)
    value = try_cast(result, field.type)
    fits = sql("coalesce($result IS NULL OR $it, false)", result=result, it=_is_exact(field, result, value))
    if field.type == TEXT:
        value = text_unless_empty(normalised(value), field.nulls)
    elif field.type == TIMESTAMP and zone_of_result(formula.inputs, timezone) != "UTC":
        value = sql("to_utc($time, $zone)", time=value, zone=text(timezone))
    filled = "CASE WHEN $own THEN $column WHEN $fits THEN coalesce($value, $default) END"
    default = typed_constant(field.default, field.type, timezone)
    why = f"{field.name}: `{formula.text}` fails on the merged row, or does not fit {field.type} exactly"
    return {
        field.name: sql(filled, own=own, column=field.name, fits=fits, value=value, default=default),
        awaited(field.name): sql("NOT $own AND $result IS NULL", own=own, result=result),
        FAILURE: _failure(sql("NOT $own AND (_boxed IS NULL OR NOT $fits)", own=own, fits=fits), why),
    }


def _checked(field: FeedField, formula: Formula, timezone: str) -> dict[str, Value]:
    """A derived value does not count as empty while one of its inputs is still to come."""
    is_new = sql("NOT $own", own=has_own(field.name))
    inputs = [awaited(each.name) for each in formula.inputs if each.may_lack]
    is_empty = sql(
        "$is_new AND $it IS NULL AND NOT any_of($awaited)", is_new=is_new, it=field.name, awaited=inputs
    )
    is_outside = is_out_of_bounds(field, field.name, timezone) or False
    raised: dict[Indicator, Value] = {
        Indicator.is_out_of_bounds: sql("$is_new AND $is_outside", is_new=is_new, is_outside=is_outside),
        Indicator.has_missing_value: field.when_empty == "flag" and is_empty,
    }
    failure = _failure(is_empty, f"{field.name} is empty") if field.when_empty == "reject" else FAILURE
    return {TAKEN_FLAGS.name: flags(raised, TAKEN_FLAGS), FAILURE: failure}


def _is_exact(field: FeedField, result: Sql, value: Sql) -> Sql:
    if field.round or not (field.type.is_number or field.type == DATE):
        return sql("$value IS NOT NULL", value=value)
    if field.type == DATE:
        return sql("$value = $time", value=cast(value, TIMESTAMP), time=try_cast(result, TIMESTAMP))
    return is_close(value, try_cast(result, DOUBLE))


def _failure(has_failed: Sql, why: str) -> Sql:
    first = "coalesce($earlier, CASE WHEN $has_failed THEN $why END)"
    return sql(first, earlier=FAILURE, has_failed=has_failed, why=text(why))
