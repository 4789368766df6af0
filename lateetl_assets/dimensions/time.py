"""The span of time that a member's versions cover."""

from datetime import datetime

from lateetl_assets.model.types import TIMESTAMP, TableColumn
from lateetl_assets.warehouse.sql import Sql, Value, cast, constant, node, sql, text

BEGINNING = datetime(1900, 1, 1)
END = datetime(9999, 12, 31)
# Whatever version is current holds at this time.
LATEST = datetime(9999, 12, 30)


def instant(column: TableColumn, timezone: str) -> Sql:
    """A time column in UTC. A date starts at its local midnight."""
    if column.type == TIMESTAMP:
        return node(column)
    midnight = cast(column, TIMESTAMP)
    return midnight if timezone == "UTC" else sql("to_utc($time, $zone)", time=midnight, zone=text(timezone))


def within_history(time: Value) -> Sql:
    """The first version serves every earlier time, and the current one every later or unknown time."""
    bounded = "CASE WHEN $time < $beginning THEN $beginning WHEN $time < $latest THEN $time ELSE $latest END"
    return sql(bounded, time=time, beginning=BEGINNING, latest=LATEST)


def lookup_time(column: TableColumn | None, timezone: str) -> Sql:
    return within_history(instant(column, timezone)) if column else constant(LATEST)
