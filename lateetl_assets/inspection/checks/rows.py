"""Checks on what became of the rows and files that were delivered."""

from datetime import datetime

from lateetl_assets.audit.indicators import Indicator, flags_of
from lateetl_assets.audit.ledger import DATAFEED, RECEIPTS
from lateetl_assets.inspection.checks.check import Measurement
from lateetl_assets.inspection.checks.measuring import (
    WORST_SHOWN,
    Incidence,
    incidences,
    last_load,
    last_write,
    newest,
    percent,
    visible_rows,
    worst,
)
from lateetl_assets.loading.views import discarded_by_policy, rejects_of
from lateetl_assets.model.quality import IndicatorLimit
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, sql, template, text


def indicators(table: StarTable, limit: IndicatorLimit, warehouse: Warehouse, _: datetime) -> Measurement:
    is_set = {str(each.name): sql("$bit <> 0", bit=flags_of(last_write(table), each)) for each in Indicator}
    is_flagged = sql("$flags <> 0", flags=flags_of(last_write(table)))
    found = dict(zip(is_set, incidences(warehouse, table, is_flagged, [*is_set.values()]), strict=True))
    figures: dict[str, int | float] = {f"{name}_rate": each.rate for name, each in found.items()}
    figures |= {f"{name}_last_load_rate": each.last_load_rate for name, each in found.items()}
    excess = {name: rate for name, rate in limit.limits.items() if not found[name].is_within(rate)}
    if not excess:
        rates = ", ".join(f"{name} {percent(each.rate)}" for name, each in found.items() if each.rows)
        return Measurement(True, figures, rates or "No row has an indicator")
    rows = [
        {"indicator": name, **row}
        for name in excess
        for row in newest(warehouse, table, where(visible_rows(table), "$is_set", is_set=is_set[name]))
    ]
    message = ". ".join(f"Rows with {name}: {found[name].describe(rate)}" for name, rate in excess.items())
    return Measurement(False, figures, message, rows)


def rejects(table: StarTable, max_rate: float, warehouse: Warehouse, _: datetime) -> Measurement:
    """A reject that has been mended in its file no longer counts."""
    standing = where(rejects_of(table), "is_in_file")
    has_any = warehouse.state.of(table.name).rejected > 0
    found = _of_received(warehouse, table, standing if has_any else None)
    message = f"Rejected rows: {found.describe(max_rate)}"
    if found.is_within(max_rate):
        return Measurement(True, found.figures, message)
    listing = "SELECT path, line, reason FROM $rejects AS reject ORDER BY datafeed_key DESC, line"
    return Measurement(False, found.figures, message, worst(warehouse, sql(listing, rejects=standing)))


def discards(table: StarTable, max_rate: float, warehouse: Warehouse, _: datetime) -> Measurement:
    """The rows that the model's own filter leaves out are a figure, and no fault."""
    state, rows = warehouse.state.of(table.name), discarded_by_policy(table)
    found = _of_received(warehouse, table, rows if state.counts.get("discarded") else None)
    figures, message = found.figures | {"filtered": state.filtered}, f"Discards: {found.describe(max_rate)}"
    if found.is_within(max_rate):
        return Measurement(True, figures, message)
    reasons = """
        SELECT reason, count(*) AS row_count FROM $rows AS discarded
        GROUP BY reason ORDER BY row_count DESC, reason
    """
    return Measurement(False, figures, message, worst(warehouse, sql(reasons, rows=rows)))


def marked_facts(
    fact: FactTable, kind: str, words: str, max_rows: int, warehouse: Warehouse, _: datetime
) -> Measurement:
    """Conflicts or held-back corrections, which each load marks and counts."""
    found = warehouse.state.of(fact.name).counts.get(kind, 0)
    message = f"{words}: {found:,}. The limit is {max_rows:,}"
    if found <= max_rows:
        return Measurement(True, {"rows": found}, message)
    mark = {"conflicts": "_is_conflict", "held_back": "_is_held_back"}[kind]
    return Measurement(
        False, {"rows": found}, message, newest(warehouse, fact, where(fact.rows, "$m", m=mark))
    )


def refused_files(table: StarTable, warehouse: Warehouse, _: datetime) -> Measurement:
    query = template("inspection/refused_files", receipts=RECEIPTS, datafeed=DATAFEED, table=text(table.name))
    refused = [{"path": path, "reason": reason} for path, reason in warehouse.engine.rows(query)]
    message = f"Refused files: {len(refused):,}"
    return Measurement(not refused, {"files": len(refused)}, message, refused[:WORST_SHOWN])


def _of_received(warehouse: Warehouse, table: StarTable, rows: Sql | None) -> Incidence:
    """Rows, which have a datafeed key, as a share of those received."""
    received = warehouse.state.of(table.name).received
    if rows is None:
        return Incidence(of=received)
    holes: dict[str, Value] = {"table": text(table.name), "last_load": last_load(warehouse, table)}
    [(found, last, last_received)] = warehouse.engine.rows(
        template("inspection/of_received", rows=rows, receipts=RECEIPTS, **holes)
    )
    return Incidence(found, received, last, int(last_received or 0))
