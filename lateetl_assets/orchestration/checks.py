"""The tables' checks as asset checks. Their figures are numbers, so Dagster plots them."""

from collections.abc import Collection, Iterator
from datetime import datetime

import dagster as dg

from lateetl_assets.inspection.checks import Check, checks_of, measure_all
from lateetl_assets.model.address import without_credentials
from lateetl_assets.model.tables import StarTable
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.orchestration.metadata import Metadata, as_table
from lateetl_assets.warehouse.opening import Warehouse

Checks = dict[dg.AssetCheckKey, Check]


def all_checks(deployment: Deployment) -> Checks:
    star = deployment.star
    return {
        dg.AssetCheckKey(key, check.name): check
        for key, table in deployment.tables_by_key.items()
        for check in checks_of(star, table)
    }


def check_specs(checks: Checks) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(key.name, asset=key.asset_key, description=check.description)
        for key, check in checks.items()
    ]


def checks_on(deployment: Deployment, checks: Checks, tables: Collection[StarTable]) -> set[dg.AssetCheckKey]:
    return {key for key in checks if deployment.tables_by_key[key.asset_key] in tables}


def evaluate(
    checks: Checks, chosen: Collection[dg.AssetCheckKey], warehouse: Warehouse, now: datetime
) -> Iterator[dg.AssetCheckEvaluation]:
    """Any step can report an evaluation, whether or not the check was selected."""
    wanted = {key: check for key, check in checks.items() if key in chosen}
    for (key, check), found in zip(wanted.items(), measure_all(wanted.values(), warehouse, now), strict=True):
        listing: Metadata = {"worst": as_table(found.worst)} if found.worst else {}
        if listing and found.listed_in:
            listing["all_listed_in"] = found.listed_in
        yield dg.AssetCheckEvaluation(
            asset_key=key.asset_key,
            check_name=key.name,
            passed=found.passed,
            severity=dg.AssetCheckSeverity(check.severity.upper()),
            description=without_credentials(found.message),
            metadata=found.figures | listing,
        )


def as_result(evaluation: dg.AssetCheckEvaluation) -> dg.AssetCheckResult:
    """A selected check is one of the step's outputs, which only a result gives."""
    return dg.AssetCheckResult(
        asset_key=evaluation.asset_key,
        check_name=evaluation.check_name,
        passed=evaluation.passed,
        severity=evaluation.severity,
        description=evaluation.description,
        metadata=evaluation.metadata,
    )
