"""What can go wrong while nothing is loaded: a row or a member waits too long, or a source falls silent."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.audit.ledger import DATAFEED
from lateetl_assets.dimensions.members import spelled_key
from lateetl_assets.errors import LateEtlError
from lateetl_assets.inspection.selections import links_to, members_named
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import StarTable
from lateetl_assets.schema.waiting import queued_rows
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import is_in
from lateetl_assets.warehouse.sql import Sql, sql, template, union_all


@dataclass(frozen=True)
class Timer:
    """A check fails once it is over `max_age` since some time."""

    since: Callable[[Warehouse], datetime | None]
    max_age: timedelta

    def deadline(self, warehouse: Warehouse) -> datetime | None:
        try:
            since = None if warehouse.is_new else self.since(warehouse)
            return since and since + self.max_age
        # A check that cannot be measured has failed already, and no clock gets past the year 9999.
        except (LateEtlError, OverflowError):
            return None


def timers(table: StarTable) -> Iterator[tuple[str, Timer]]:
    """By the name of their check."""
    limits = table.declared.checks
    if table.declared.freshness and limits.freshness.severity != "off":
        yield "freshness", Timer(partial(last_delivery, table), table.declared.freshness)
    if limits.queue.severity != "off":
        yield "queue", Timer(partial(oldest_queued, table), limits.queue.max_age)
    if isinstance(table, DimensionTable) and limits.overdue_members.severity != "off":
        yield "overdue_members", Timer(partial(oldest_inferred, table), limits.overdue_members.max_age)


def oldest_queued(table: StarTable, warehouse: Warehouse) -> datetime | None:
    if not warehouse.state.of(table.name).counts.get("queued"):
        return None
    return _time(warehouse, sql("SELECT min(_received_at) FROM $rows AS queued", rows=queued_rows(table)))


def oldest_inferred(dimension: DimensionTable, warehouse: Warehouse) -> datetime | None:
    star = warehouse.star
    if not (warehouse.state.of(dimension.name).counts.get("inferred") and any(links_to(star, dimension))):
        return None
    members = awaited_members(star, dimension)
    return _time(warehouse, sql("SELECT min(inferred_at) FROM $members AS member", members=members))


def last_delivery(table: StarTable, warehouse: Warehouse) -> datetime | None:
    """A load that only catches up with another table says nothing of this one's sources."""
    is_own = is_in("source", [feed.source_name for feed in table.feeds])
    query = sql("SELECT max(received_at) FROM $datafeed WHERE $is_own", datafeed=DATAFEED, is_own=is_own)
    return _time(warehouse, query)


def awaited_members(star: Star, dimension: DimensionTable) -> Sql:
    """The inferred members that some row points to. Nobody waits for a mistyped key that was corrected."""
    return template(
        "inspection/inferred_since",
        dimension=dimension.table,
        key=dimension.surrogate_key,
        named=union_all(members_named(table, link) for table, link in links_to(star, dimension)),
        audit=AUDIT,
        spelled=spelled_key(dimension.key),
    )


def _time(warehouse: Warehouse, query: Sql) -> datetime | None:
    found: datetime | None = warehouse.engine.value(query)
    return found
