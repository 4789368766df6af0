"""A table's rows over time: how each load's rows arrived, and how long the queued ones have waited."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.audit.indicators import KEYS_PER_EXECUTION, Indicator, flags_of
from lateetl_assets.audit.ledger import RECEIPTS
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.schema.views import rejects_of
from lateetl_assets.schema.waiting import queued_rows
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import sql, template, text

_INDICATED = {
    Indicator.has_inferred_member: "inferred",
    Indicator.has_unknown_member: "unknown",
    Indicator.is_out_of_bounds: "out of bounds",
    Indicator.has_missing_value: "missing value",
    Indicator.is_adjusted: "adjusted",
    Indicator.failed_expectation: "failed expectation",
}
CONDITIONS = ("queued", "discarded", "rejected", *_INDICATED.values())
# Each band takes the ages below its limit.
_BANDS = {
    "under 1 hour": timedelta(hours=1),
    "1 to 24 hours": timedelta(days=1),
    "1 to 3 days": timedelta(days=3),
    "3 to 7 days": timedelta(days=7),
    "7 to 30 days": timedelta(days=30),
    "30 days or more": timedelta.max,
}


@dataclass(frozen=True)
class Arrival:
    at: datetime
    received: int
    # How many of the rows came in each condition. A row may be in several.
    rows: Counter[str]


def arrivals(warehouse: Warehouse, fact: FactTable) -> list[Arrival]:
    """Each load whose rows have not been retracted, oldest first."""
    engine, found = warehouse.engine, defaultdict[int, Counter[str]](Counter)
    query = template(
        "inspection/report_arrivals",
        rows=fact.rows,
        rejects=rejects_of(fact),
        stride=KEYS_PER_EXECUTION,
        was_queued=flags_of("audit_key", Indicator.was_queued),
    )
    for delivery, flags, fate, rows in engine.rows(query):
        conditions = [words for bit, words in _INDICATED.items() if flags & bit] + [fate] * bool(fate)
        found[delivery].update(dict.fromkeys(conditions, rows))
    receipts = """
        SELECT receipt.audit_key, execution.started_at, receipt.datafeed_key, receipt.received
        FROM $receipts AS receipt JOIN $audit AS execution ON execution.audit_key = receipt.audit_key
        WHERE receipt.table_name = $table AND receipt.status = 'loaded' AND receipt.received > 0
        ORDER BY execution.started_at, receipt.audit_key
    """
    loads: dict[int, Arrival] = {}
    for key, at, delivery, rows in engine.rows(
        sql(receipts, receipts=RECEIPTS, audit=AUDIT, table=text(fact.name))
    ):
        so_far = loads.get(key, Arrival(at, 0, Counter()))
        loads[key] = Arrival(at, so_far.received + rows, so_far.rows + found[delivery])
    return [*loads.values()]


def queue_ages(warehouse: Warehouse, table: StarTable, now: datetime) -> dict[str, int]:
    query = "SELECT _received_at, count(*) FROM $rows AS queued GROUP BY _received_at"
    return in_bands(
        {now - at: rows for at, rows in warehouse.engine.rows(sql(query, rows=queued_rows(table)))}
    )


def in_bands(count_by_age: Mapping[timedelta, int]) -> dict[str, int]:
    """Only the bands that have any, the youngest first."""
    bands = Counter[str]()
    for age, count in sorted(count_by_age.items()):
        bands[next(band for band, limit in _BANDS.items() if age < limit)] += count
    return bands
