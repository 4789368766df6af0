"""Checks that report what Great Expectations found in the last load. They do not run it again."""

import json

from lateetl_assets.audit.expectations import RESULTS, Outcome
from lateetl_assets.inspection.checks.check import Measurement
from lateetl_assets.inspection.checks.survey import WORST_SHOWN, PlainRow, Survey
from lateetl_assets.inspection.wording import without_values
from lateetl_assets.model.tables import FactTable, StarTable


def expectation(name: str, survey: Survey) -> Measurement:
    found = [(path, each) for path, each in survey.outcomes if each.check_name == name]
    failed = [_described(path, each, survey.table) for path, each in found if not each.success]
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
    return Measurement(not failed, figures, message, failed[:WORST_SHOWN], RESULTS)


def _described(path: str, outcome: Outcome, table: StarTable) -> PlainRow:
    return {
        "path": path,
        "expectation": outcome.expectation,
        "column": json.loads(outcome.kwargs).get("column"),
        "unexpected_rows": outcome.rows_unexpected,
        "first_lines": outcome.first_lines,
        # The highest value of an attribute is some member's value.
        "observed": outcome.observed if isinstance(table, FactTable) else None,
        "error": outcome.error and without_values(outcome.error),
    }
