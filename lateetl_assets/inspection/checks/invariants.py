"""Checks that recompute a promise from the tables, by the rules of `verify` that are cheap enough."""

from collections.abc import Collection
from datetime import datetime

from lateetl_assets.inspection.checks.check import Measurement
from lateetl_assets.inspection.verify import verify
from lateetl_assets.model.tables import StarTable
from lateetl_assets.warehouse.opening import Warehouse


def accounting(fact: StarTable, warehouse: Warehouse, _: datetime) -> Measurement:
    totals = warehouse.state.of(fact.name).totals
    terms = ("received", "active", "superseded", "duplicate", "deleted", "queued", "discarded", "rejected")
    figures = {term: totals.get(term, 0) for term in terms}
    return _verified(warehouse, fact, ("accounting", "totals"), figures, "Every row is accounted for")


def intervals(dimension: StarTable, warehouse: Warehouse, _: datetime) -> Measurement:
    figures = {"versions": warehouse.state.of(dimension.name).counts.get("versions", 0)}
    return _verified(warehouse, dimension, ("intervals", "current"), figures, "No gap and no overlap")


def _verified(
    warehouse: Warehouse, table: StarTable, rules: Collection[str], figures: dict[str, int], all_is_well: str
) -> Measurement:
    result = verify(warehouse, [table.name], rules)
    if result.skipped:
        return Measurement(False, {}, f"It cannot be checked, because {result.skipped}. Run a load")
    findings = result.findings
    return Measurement(
        result.ok,
        {**figures, "offences": sum(each.count for each in findings)},
        ". ".join(map(str, findings)) or all_is_well,
        [{"subject": key, "offences": count} for each in findings for key, count in each.worst.items()],
    )
