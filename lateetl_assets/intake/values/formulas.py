"""What holds for a `derive` or a filter, whether it is applied to a staged row or to a merged one."""

from collections.abc import Iterable

from lateetl_assets.model.feed import FeedField
from lateetl_assets.model.types import TIMESTAMP
from lateetl_assets.warehouse.sql import Sql, Value, sql


def boxed(expression: Sql) -> Sql:
    """The result in a list, so that a NULL result can be told from a failure, which gives no list."""
    return sql("TRY([$expression])", expression=expression)


def zone_of_result(inputs: Iterable[FeedField], timezone: str) -> str:
    """Fields are in UTC already. A time that is put together from text is in the source's zone."""
    return "UTC" if any(each.type == TIMESTAMP for each in inputs) else timezone


def is_close(value: Value, number: Value) -> Sql:
    """0.1 + 0.2 is 0.3: a float's last bits are noise."""
    return sql("abs(CAST($value AS DOUBLE) - $number) <= abs($number) * 5e-16", value=value, number=number)
