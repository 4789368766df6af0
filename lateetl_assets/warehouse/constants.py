"""The defaults and bounds that a model spells out, as a load would have read them."""

from datetime import date, datetime, time

from lateetl_assets.model.clock import in_utc
from lateetl_assets.model.column import Scalar
from lateetl_assets.model.feed import FeedField
from lateetl_assets.model.types import TIMESTAMP, ColumnType
from lateetl_assets.warehouse.sql import Sql, Value, cast, constant, sql
from lateetl_assets.warehouse.text import normal_text


def typed_constant(value: Scalar | None, kind: ColumnType, timezone: str) -> Sql:
    if kind == TIMESTAMP:
        value = moment_in_utc(datetime.fromisoformat(value) if isinstance(value, str) else value, timezone)
    return cast(constant(normal_text(value) if isinstance(value, str) else value), kind)


def is_out_of_bounds(field: FeedField, value: Value, timezone: str) -> Sql | None:
    if not isinstance(field.bounds, tuple) or field.split:
        return None
    # A number is not cast, because 0.5 is a fair bound for whole numbers.
    low, high = (
        constant(end) if field.type.is_number else typed_constant(end, field.type, timezone)
        for end in field.bounds
    )
    return sql("$value < $low OR $value > $high", value=value, low=low, high=high)


def moment_in_utc(moment: Scalar | None, timezone: str) -> datetime | None:
    if not isinstance(moment, date):
        return None
    return in_utc(moment if isinstance(moment, datetime) else datetime.combine(moment, time()), timezone)
