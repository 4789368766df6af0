"""An expectation's arguments, typed. The model's YAML gives every scalar as text."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from lateetl_assets.intake.expectations.scope import subjects
from lateetl_assets.model.clock import in_utc
from lateetl_assets.model.quality import Expectation
from lateetl_assets.model.types import TEXT, TIMESTAMP, ColumnType, TableColumn

_AS_WRITTEN = ("column", "regex", "like_pattern", "strftime_format", "row_condition", "type_", "description")
_NOT_ARGUMENTS = ("result_format", "catch_exceptions", "batch_id", "include_config")
# Here the limits are values of the column. Elsewhere they are lengths, counts or proportions.
_LIMITED_BY_VALUE = ("_values_to_be_between", "_min_to_be_between", "_max_to_be_between")


def typed_arguments(
    expectation: Expectation, columns: Mapping[str, TableColumn], timezone: str
) -> dict[str, Any]:
    types = [columns[name].type for name in subjects(expectation)]
    kind = str(expectation.type)
    is_limited_by_value = kind.endswith(_LIMITED_BY_VALUE) and "proportion" not in kind
    of_column = ("value_set", "min_value", "max_value") if is_limited_by_value else ("value_set",)

    def typed(key: str, given: Any) -> Any:
        if key.startswith(_AS_WRITTEN) and key != "column_index":
            return given
        if key == "value_pairs_set":
            pairs = (zip(pair, types, strict=True) for pair in given)
            return [tuple(_of_type(*each, timezone) for each in pair) for pair in pairs]
        if key in of_column and types:
            return _each(given, lambda value: _of_type(value, types[0], timezone))
        return _each(given, _number_or_truth)

    return {key: typed(key, given) for key, given in expectation.kwargs.items() if key not in _NOT_ARGUMENTS}


def _each(given: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(given, dict):
        return {key: _each(value, convert) for key, value in given.items()}
    return [_each(each, convert) for each in given] if isinstance(given, list | tuple) else convert(given)


def _of_type(value: Any, column_type: ColumnType, timezone: str) -> Any:
    if value is None:
        return None
    if column_type == TEXT:
        return str(value)
    if not column_type.is_time:
        number = _number_or_truth(value)
        if isinstance(number, str):
            raise ValueError(f"{value!r} does not fit the type {column_type}")
        return number
    time = datetime.fromisoformat(str(value))
    return in_utc(time, timezone) if column_type == TIMESTAMP else time.replace(tzinfo=None)


def _number_or_truth(value: Any) -> Any:
    """
    >>> [_number_or_truth(each) for each in ("-5", ".5", "True", "five")]
    [-5, 0.5, True, 'five']
    """
    if not isinstance(value, str):
        return value
    for read in (int, float):
        with suppress(ValueError):
            return read(value)
    return {"true": True, "false": False}.get(value.lower(), value)
