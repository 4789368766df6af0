"""Checks that report what Great Expectations found in the last load. They do not run it again."""

import json
from dataclasses import fields
from datetime import datetime

from lateetl_assets.audit.expectations import RESULTS, Outcome
from lateetl_assets.audit.ledger import DATAFEED, RECEIPTS
from lateetl_assets.inspection.checks.check import Measurement, PlainRow
from lateetl_assets.inspection.checks.measuring import WORST_SHOWN
from lateetl_assets.model.tables import StarTable
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import template, text


def last_outcomes(warehouse: Warehouse, table: StarTable) -> list[tuple[str, Outcome]]:
    """Of the last load that validated anything, each with its delivery's path, the worst first."""
    query = template(
        "inspection/last_outcomes",
        results=RESULTS,
        receipts=RECEIPTS,
        datafeed=DATAFEED,
        table=text(table.name),
        column=[field.name for field in fields(Outcome)],
    )
    return [(path, Outcome(*row)) for path, *row in warehouse.engine.rows(query)]


def expectation(table: StarTable, name: str, warehouse: Warehouse, _: datetime) -> Measurement:
    found = [(path, each) for path, each in last_outcomes(warehouse, table) if each.check_name == name]
    failed = [_described(path, each) for path, each in found if not each.success]
    checked = sum(each.rows_checked for _, each in found)
    unexpected = sum(each.rows_unexpected for _, each in found)
    figures = {
        "validations": len(found),
        "failed": len(failed),
        "errors": sum(each.error is not None for _, each in found),
        "unexpected_rows": unexpected,
        "unexpected_rate": unexpected / checked if checked else 0.0,
    }
    message = f"Validations that failed: {len(failed):,} of {len(found):,}. Unexpected rows: {unexpected:,}"
    if not found:
        message = "No delivery has been validated by it yet"
    return Measurement(not failed, figures, message, failed[:WORST_SHOWN])


def _described(path: str, outcome: Outcome) -> PlainRow:
    return {
        "path": path,
        "expectation": outcome.expectation,
        "column": json.loads(outcome.kwargs).get("column"),
        "unexpected_rows": outcome.rows_unexpected,
        "first_lines": outcome.first_lines,
        "observed": outcome.observed,
        "error": outcome.error,
    }
