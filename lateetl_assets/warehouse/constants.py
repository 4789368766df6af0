"""The values that a model spells out, as a load would have read them."""

from datetime import date, datetime, time

from lateetl_assets.model.clock import in_utc
from lateetl_assets.model.column import Scalar
from lateetl_assets.model.types import TIMESTAMP, ColumnType
from lateetl_assets.warehouse.sql import Sql, cast, constant
from lateetl_assets.warehouse.text import normal_text


def typed_constant(value: Scalar | None, kind: ColumnType, timezone: str) -> Sql:
    if kind == TIMESTAMP:
        value = moment_in_utc(datetime.fromisoformat(value) if isinstance(value, str) else value, timezone)
    return cast(constant(normal_text(value) if isinstance(value, str) else value), kind)


def moment_in_utc(moment: Scalar | None, timezone: str) -> datetime | None:
    if not isinstance(moment, date):
        return None
    return in_utc(moment if isinstance(moment, datetime) else datetime.combine(moment, time()), timezone)
