"""Loads that changed a month which was over, and for which the fact already had rows."""

from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.changes.replaced import Past, first_change_key, last_change_key
from lateetl_assets.inspection.diff.movements import Movement, by_month, changes_between, movement, movements
from lateetl_assets.model.tables import FactTable
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import select, sql, text, union_all

LOADS_SEARCHED = 30
_FIRST_KEYS = """
    SELECT date_key, min(audit_key) AS audit_key FROM $rows AS fact
    WHERE date_key BETWEEN $first AND $last GROUP BY date_key
"""


@dataclass(frozen=True)
class Restatement:
    at: datetime
    month: str
    movement: Movement

    @property
    def entry(self) -> dict[str, object]:
        difference = self.movement.difference
        totals = {f"total_{name}": total for name, total in difference.measures.items()}
        return {
            "month": self.month,
            "restated_at": self.at,
            "change": str(self.movement),
            "rows": difference.rows,
        } | totals


def restatements(warehouse: Warehouse, fact: FactTable, after_key: int = 0) -> list[Restatement]:
    """Those of the fact's last loads that came after a change key, the latest first."""
    loads = _last_loads(warehouse, fact)
    # The first load restates nothing, and may be far too large to go through.
    after_key = max(after_key, min(loads, default=0), first_change_key(warehouse.state))
    if not loads or max(loads) <= after_key:
        return []
    changes = by_month(changes_between(warehouse, fact, after_key, last_change_key(warehouse.state)))
    found = [
        (key, Restatement(loads[key], month, movement(fact, tuple(rest))))
        for month, key, *rest in warehouse.engine.rows(movements(fact, changes, per_load=True))
        if month and key in loads and month < _month(loads[key], fact.timezone)
    ]
    opened = _first_keys(warehouse, fact, {each.month for _, each in found}) if found else {}
    found.sort(key=lambda pair: (-pair[0], pair[1].month, pair[1].movement.cause, str(pair[1].movement)))
    return [each for key, each in found if opened[each.month] < key]


def _last_loads(warehouse: Warehouse, fact: FactTable) -> dict[int, datetime]:
    """When each started, by its key. A change of model counts, once the fact has had rows."""
    listing = """
        SELECT audit_key, started_at FROM $audit
        WHERE audit_key = execution_key AND module IN ($table, 'model') AND error IS NULL
            AND audit_key >= (SELECT min(audit_key) FROM $audit WHERE module = $table AND rows_written > 0)
        ORDER BY audit_key DESC LIMIT $most
    """
    return dict(
        warehouse.engine.rows(sql(listing, audit=AUDIT, table=text(fact.table), most=LOADS_SEARCHED + 1))
    )


def _first_keys(warehouse: Warehouse, fact: FactTable, months: set[str]) -> dict[str, int]:
    """The audit key with which each month first had a row."""
    past, numbers = Past.of(fact), [int(each.replace("-", "")) * 100 for each in months]
    ever = union_all(
        select({"date_key": "date_key", "audit_key": "audit_key"}, past.public(each))
        for each in (past.present, past.replaced)
    )
    # Spelling a month is slow, so it is done once for each day.
    days = sql(_FIRST_KEYS, rows=ever, first=min(numbers), last=max(numbers) + 31)
    of_months = sql("SELECT _label, min(audit_key) FROM $days AS day GROUP BY _label", days=by_month(days))
    return dict(warehouse.engine.rows(of_months))


def _month(time: datetime, timezone: str) -> str:
    return f"{time.replace(tzinfo=UTC).astimezone(ZoneInfo(timezone)):%Y-%m}"
