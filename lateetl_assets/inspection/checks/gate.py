"""Running a model's checks outside Dagster, and the ones among them that stop a load."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime

from lateetl_assets.audit.execution import Run
from lateetl_assets.errors import UsageError
from lateetl_assets.inspection.checks.catalogue import checks_of
from lateetl_assets.inspection.checks.check import Check, measure_all
from lateetl_assets.inspection.checks.survey import PlainRow
from lateetl_assets.model.quality import Severity
from lateetl_assets.operations.loader import choose_tables
from lateetl_assets.warehouse.opening import Warehouse


@dataclass(frozen=True)
class CheckResult:
    table: str
    name: str
    severity: Severity
    passed: bool
    message: str
    figures: dict[str, int | float] = field(default_factory=dict)
    worst: list[PlainRow] = field(default_factory=list)

    @property
    def is_error(self) -> bool:
        return self.severity == "error" and not self.passed

    def __str__(self) -> str:
        return f"{self.table}: the check {self.name} {'passed' if self.passed else 'failed'}. {self.message}"


def run_checks(warehouse: Warehouse, tables: Collection[str] | None, now: datetime) -> list[CheckResult]:
    chosen = choose_tables(warehouse.star, tables)
    # A mistyped warehouse is empty, and would pass every check.
    if warehouse.is_new:
        raise UsageError("nothing has been loaded yet. Run `lateetl load`")
    return _results([check for table in chosen for check in checks_of(warehouse.star, table)], warehouse, now)


def gated(run: Run) -> Run:
    """The same run, but it fails and publishes nothing while a check that the model makes an error fails."""
    return replace(run, failed_checks=_failed_gates)


def _failed_gates(warehouse: Warehouse, now: datetime) -> list[str]:
    star = warehouse.star
    gates = [check for table in star.tables.values() for check in checks_of(star, table) if check.is_gate]
    return [str(result) for result in _results(gates, warehouse, now) if result.is_error]


def _results(checks: list[Check], warehouse: Warehouse, now: datetime) -> list[CheckResult]:
    return [
        CheckResult(check.table.name, check.name, check.severity, it.passed, it.message, it.figures, it.worst)
        for check, it in zip(checks, measure_all(checks, warehouse, now), strict=True)
    ]
