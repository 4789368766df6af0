"""Each field's value in one batch: read or derived, then filled in and checked."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from sqlglot import exp

from lateetl_assets.audit.indicators import Indicator
from lateetl_assets.intake.batch import Refusal, SourceColumn
from lateetl_assets.intake.values.cells import Cells
from lateetl_assets.intake.values.formulas import boxed, zone_of_result
from lateetl_assets.intake.values.lacks import Lacks
from lateetl_assets.intake.values.layers import Layers
from lateetl_assets.intake.values.layout import Layout
from lateetl_assets.intake.values.reading import LOST_DIGITS, Faults, Reading, reason
from lateetl_assets.model.column import FROM_PATH
from lateetl_assets.model.feed import FeedField, name_in
from lateetl_assets.model.merge import lacked
from lateetl_assets.model.paths import date_in_path
from lateetl_assets.model.types import TEXT, TIMESTAMP
from lateetl_assets.warehouse.constants import is_out_of_bounds, moment_in_utc, typed_constant
from lateetl_assets.warehouse.sql import Sql, Value, cast, data_type, node, sql, text

NO_PATH_DATE = "its path has no date. Name the file or its folder with one, such as 2024-03-01. "
NO_PATH_DATE += "For one such as 01-03-2024, set `date_format` for the source"


@dataclass(frozen=True)
class Field:
    value: Value
    # The value could not be read.
    faults: Faults
    # It could be read, and the model does not accept it.
    breaches: Faults
    flags: list[tuple[Indicator, Value]]


class Fields(ABC):
    """The rules are the same on any engine. How a cell is read is not."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.batch = layout, layout.batch
        self.wanted, self.feed = layout.wanted, layout.wanted.feed
        self.declared = {field.name: field for field in self.feed.fields}
        self.layers = Layers(self.batch.rows)
        self.lacks = Lacks(layout, self._lacked)
        self._built: dict[str, Field | None] = {}

    @abstractmethod
    def read_in(self, cells: Cells, timezone: str, may_round: bool) -> Reading:
        """Read a column whose times, where they have no offset, are in this zone."""

    @abstractmethod
    def type_of(self, query: Sql) -> str:
        """The SQL type of a query's only column."""

    @abstractmethod
    def raw(self) -> Sql:
        """The row's source values as a JSON object."""

    @cached_property
    def _path_dates(self) -> list[datetime | None]:
        return [date_in_path(path, self.feed.source.date_format) for path in self.batch.paths.values()]

    def __getitem__(self, name: str) -> Field:
        if name not in self._built:
            self._built[name] = None
            self._built[name] = self._build(self.declared[name])
        if (field := self._built[name]) is None:
            raise Refusal(f"{name} is derived from itself, through another column. Mend its `derive`")
        return field

    def read(self, cells: Cells, *, may_round: bool = False) -> Reading:
        return self.read_in(cells, self.feed.timezone, may_round)

    def evaluate(self, expression: Sql, user: str | None) -> tuple[str, Sql]:
        """The value of a `derive` or a `filter`, and whether it failed."""

        def bound(part: Sql) -> Sql:
            if not isinstance(part, exp.Column):
                return part
            if field := self.wanted.field_meant(part, user):
                return node(self.layers.let("$value", value=self[field].value))
            cells = self.layout.in_expressions[name_in(part)]
            return node(self.layers.let("$value", value=self.read(cells).value if cells else text("")))

        box = self.layers.let("$boxed", boxed=boxed(expression.transform(bound)))
        return self.layers.let("$box[1]", box=box), sql("$box IS NULL", box=box)

    def _lacked(self, name: str) -> Value:
        return self[lacked(name)].value if lacked(name) in self.declared else None

    def _build(self, field: FeedField) -> Field:
        if field.lack_of:
            return Field(
                self.layers.let("$lacks", lacks=self.lacks.of(self.declared[field.lack_of])), [], [], []
            )
        built = self._build_given(field)
        if not field.may_lack:
            return built

        def if_given(value: Value) -> Sql:
            return sql("CASE WHEN NOT $lacks THEN $value END", lacks=self._lacked(field.name), value=value)

        return Field(
            if_given(built.value),
            [*self.lacks.faults(field), *((if_given(fault), why) for fault, why in built.faults)],
            [(if_given(breach), why) for breach, why in built.breaches],
            [(indicator, if_given(condition)) for indicator, condition in built.flags],
        )

    def _build_given(self, field: FeedField) -> Field:
        reading, flags = self._from_source(field)
        label = field.header or field.name
        breaches = _lost_digits(field, reading.value) if self.batch.is_spooled else []
        breaches += _before_history(field, reading.value)
        if field.when_empty == "flag":
            flags.append((Indicator.has_missing_value, reading.is_empty))
        if field.default is not None and reading.is_empty is not None:
            if takes_path_date(field) and None in self._path_dates:
                is_undated = sql("$empty AND $day IS NULL", empty=reading.is_empty, day=self._default(field))
                breaches.append((is_undated, text(f"{label} is empty, and {NO_PATH_DATE}")))
            flags += [(indicator, reading.is_empty) for indicator in _flags_of_default(field)]
            reading, _ = _or_else(reading, Reading(self._default(field)))
        if field.when_empty == "reject" and reading.is_empty is not None:
            breaches.append((node(reading.is_empty), text(f"{label} is empty")))
        flags.append((Indicator.is_out_of_bounds, is_out_of_bounds(field, reading.value, self.feed.timezone)))
        return Field(reading.value, reading.faults, breaches, [flag for flag in flags if flag[1] is not None])

    def _from_source(self, field: FeedField) -> tuple[Reading, list[tuple[Indicator, Value]]]:
        own, fallback = self.layout.of_field.get(field.name, (None, None))
        if field.derive:
            reading = self._derived(field)
        else:
            reading = self.read(own, may_round=field.round) if own else Reading(_null(field), is_empty=True)
        flags: list[tuple[Indicator, Value]] = [(Indicator.is_adjusted, reading.is_adjusted)]
        if fallback and reading.is_empty is not None:
            reading, is_used = _or_else(reading, self.read(fallback, may_round=field.round))
            flags.append((Indicator.is_adjusted, is_used))
        return reading, flags

    def _derived(self, field: FeedField) -> Reading:
        expression = self.wanted.derived[field.name]
        result, has_failed = self.evaluate(expression, field.name)
        sql_type = self.type_of(self.layers.select("SELECT $result FROM layers", result=result))
        cells = Cells(SourceColumn(field.name, result, sql_type), field.type, field.nulls, field.split)
        inputs = self.wanted.fields_in(expression, field.name)
        zone = zone_of_result((self.declared[name] for name in inputs), self.feed.timezone)
        reading = self.read_in(cells, zone, field.round)
        failure = has_failed, text(f"{field.name}: `{field.derive}` fails on this row")
        inherited = [fault for name in inputs for fault in self[name].faults]
        is_empty = sql("$is_empty AND NOT $has_failed", is_empty=reading.is_empty, has_failed=has_failed)
        return replace(reading, is_empty=is_empty, faults=[*inherited, failure, *reading.faults])

    def _default(self, field: FeedField) -> Sql:
        if takes_path_date(field):
            dates = self._path_dates
            if field.type == TIMESTAMP:
                dates = [moment_in_utc(day, self.feed.timezone) for day in dates]
            written = [str(day) if day else None for day in dates]
            return cast(self.batch.by_delivery(written, "TIMESTAMP"), field.type)
        value = typed_constant(field.default, field.type, self.feed.timezone)
        return exp.Array(expressions=[value]) if field.split else value


def takes_path_date(field: FeedField) -> bool:
    return field.default == FROM_PATH and field.type.is_time


def _flags_of_default(field: FeedField) -> list[Indicator]:
    if field.dates_the_row:
        return [Indicator.is_adjusted, Indicator.has_defaulted_date]
    # A field that the source never has is a constant, and nothing was made up for it.
    return [Indicator.is_adjusted] if field.header or field.derive else []


def _lost_digits(field: FeedField, value: Value) -> Faults:
    """Long keys that a spreadsheet has saved as 1.23457E+11 would be taken for one and the same."""
    if not field.identifies or field.type != TEXT or field.split:
        return []
    is_cut = r"contains($key, '+') AND regexp_full_match($key, '\d\.\d+[eE]\+[12]\d')"
    return [(sql(is_cut, key=value), reason(field.header or field.name, value, LOST_DIGITS))]


def _before_history(field: FeedField, value: Value) -> Faults:
    """Versions start from 1900, so earlier ones would merge. Systems write the excepted days for "always"."""
    is_early = """$time >= DATE '0001-01-02' AND $time < DATE '1899-12-29'
        AND NOT $time BETWEEN DATE '1752-12-31' AND DATE '1753-01-02'"""
    why = reason(field.header or field.name, cast(value, TEXT), "is before 1900, where history begins")
    return [(sql(is_early, time=value), why)] if field.starts_a_version else []


def _null(field: FeedField) -> Sql:
    if not field.split:
        return cast(None, field.type)
    listed = exp.DataType(this=exp.DataType.Type.ARRAY, expressions=[data_type(field.type)], nested=True)
    return exp.Cast(this=exp.Null(), to=listed)


def _or_else(first: Reading, second: Reading) -> tuple[Reading, Sql]:
    """The second where the first is empty, and whether it was used."""

    def then(condition: Value) -> Sql:
        return sql("$is_empty AND $condition", is_empty=first.is_empty, condition=condition)

    value = sql(
        "CASE WHEN $is_empty THEN $b ELSE $a END", is_empty=first.is_empty, a=first.value, b=second.value
    )
    faults = [*first.faults, *((then(fault), why) for fault, why in second.faults)]
    is_empty = None if second.is_empty is None else then(second.is_empty)
    return Reading(value, is_empty, faults), then(sql("$value IS NOT NULL", value=second.value))
