"""A fact's rows over time: how each load's rows arrived, and how long the queued ones have waited."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.audit.indicators import KEYS_PER_EXECUTION, Indicator, flags_of
from lateetl_assets.model.tables import FactTable
from lateetl_assets.schema.waiting import queued_rows
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import sql, template, text

_ON_ARRIVAL = {
    Indicator.has_inferred_member: "inferred",
    Indicator.has_unknown_member: "unknown",
    Indicator.is_out_of_bounds: "out of bounds",
    Indicator.has_missing_value: "missing value",
    Indicator.is_adjusted: "adjusted",
    Indicator.failed_expectation: "failed expectation",
}
# Each band takes the ages below its limit.
AGE_BANDS = {
    "< 1 h": timedelta(hours=1),
    "1 to 24 h": timedelta(days=1),
    "1 to 3 d": timedelta(days=3),
    "3 to 7 d": timedelta(days=7),
    "7 to 30 d": timedelta(days=30),
    "30 d +": timedelta.max,
}


@dataclass(frozen=True)
class Arrival:
    at: datetime
    received: int
    # How many of the rows came in each condition. A row may be in several.
    rows: Counter[str]


def arrivals(warehouse: Warehouse, fact: FactTable) -> list[Arrival]:
    """Each load that received rows, oldest first."""
    found: dict[int, Counter[str]] = defaultdict(Counter)
    query = template(
        "inspection/report_arrivals", rows=fact.rows, was_queued=flags_of("audit_key", Indicator.was_queued)
    )
    for audit_key, was_held, rows in warehouse.engine.rows(query):
        flags = audit_key % KEYS_PER_EXECUTION
        conditions = [words for bit, words in _ON_ARRIVAL.items() if flags & bit] + ["queued"] * was_held
        found[audit_key - flags].update(dict.fromkeys(conditions, rows))
    loads = """
        SELECT audit_key, started_at, rows_received, rows_rejected FROM $audit
        WHERE module = $module AND rows_received > 0 ORDER BY started_at, audit_key
    """
    return [
        Arrival(at, received, found[key] + Counter(rejected=rejected))
        for key, at, received, rejected in warehouse.engine.rows(
            sql(loads, audit=AUDIT, module=text(fact.table))
        )
    ]


def queue_ages(warehouse: Warehouse, fact: FactTable, now: datetime) -> dict[str, int]:
    bands = dict.fromkeys(AGE_BANDS, 0)
    query = sql(
        "SELECT _received_at, count(*) FROM $rows AS queued GROUP BY _received_at", rows=queued_rows(fact)
    )
    for received_at, rows in warehouse.engine.rows(query):
        bands[next(band for band, limit in AGE_BANDS.items() if now - received_at < limit)] += rows
    return bands


def active_by_members(warehouse: Warehouse, fact: FactTable) -> dict[str, int]:
    """A fact that has both an unknown and an inferred member counts as unknown."""
    query = """
        SELECT
            count(*) FILTER (WHERE $unknown = 0 AND $inferred = 0) AS complete,
            count(*) FILTER (WHERE $unknown = 0 AND $inferred <> 0) AS inferred,
            count(*) FILTER (WHERE $unknown <> 0) AS unknown
        FROM $active
    """
    unknown = flags_of("audit_key", Indicator.has_unknown_member)
    inferred = flags_of("audit_key", Indicator.has_inferred_member)
    return warehouse.engine.counts(sql(query, unknown=unknown, inferred=inferred, active=fact.table))
