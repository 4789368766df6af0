"""Great Expectations' Data Docs, made from the stored results of each table's last validation."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

from lateetl_assets.audit.expectations import Outcome
from lateetl_assets.errors import UsageError
from lateetl_assets.inspection.checks.survey import Survey
from lateetl_assets.intake.expectations.scope import Scope
from lateetl_assets.model.quality import Expectation
from lateetl_assets.warehouse.opening import Warehouse


def write_data_docs(warehouse: Warehouse, folder: Path) -> Path:
    """One page for each delivery. Gives the index page."""
    validations: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
    for table in () if warehouse.is_new else warehouse.star.tables.values():
        for path, outcome in Survey(warehouse, table).outcomes:
            validations[table.name, path].append(outcome)
    if not validations:
        raise UsageError("no expectation has been run yet, so there are no Data Docs to write")
    from lateetl_assets.intake.expectations.validator import new_context

    context = new_context()
    backend = {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(folder.resolve())}
    site = {"class_name": "SiteBuilder", "store_backend": backend, "show_how_to_buttons": False}
    context.add_data_docs_site(
        "lateetl", site | {"site_index_builder": {"class_name": "DefaultSiteIndexBuilder"}}
    )
    for (name, path), outcomes in validations.items():
        _store(context, name, path, warehouse.state.of(name).loaded_at, outcomes)
    context.build_data_docs(site_names=["lateetl"])
    return folder / "index.html"


def _store(context: Any, table: str, path: str, loaded_at: str | None, outcomes: Sequence[Outcome]) -> None:
    from great_expectations.core import ExpectationSuiteValidationResult, RunIdentifier
    from great_expectations.data_context.types import resource_identifiers as identifiers

    # The run's name becomes a folder, and goes into the pages unescaped.
    run = RunIdentifier(re.sub(r"[^\w-]+", "_", path), f"{loaded_at}Z")
    passed = sum(each.success for each in outcomes)
    result = ExpectationSuiteValidationResult(
        success=passed == len(outcomes),
        results=[_result(each) for each in outcomes],
        suite_name=table,
        statistics={
            "evaluated_expectations": len(outcomes),
            "successful_expectations": passed,
            "unsuccessful_expectations": len(outcomes) - passed,
            "success_percent": 100 * passed / len(outcomes),
        },
        meta={"run_id": run, "expectation_suite_name": table, "batch_spec": {}, "batch_markers": {}},
    )
    suite = identifiers.ExpectationSuiteIdentifier(table)
    key = identifiers.ValidationResultIdentifier(suite, run, str(outcomes[0].datafeed_key))
    context.validation_results_store.set(key, result)


def _result(outcome: Outcome) -> Any:
    from great_expectations.core import ExpectationValidationResult
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

    figures: dict[str, object] = {} if outcome.observed is None else {"observed_value": outcome.observed}
    is_by_row = Scope.of(Expectation(type=outcome.expectation)) is not Scope.DELIVERY
    if is_by_row or outcome.first_lines:
        figures = {
            "element_count": outcome.rows_checked,
            "unexpected_count": outcome.rows_unexpected,
            "unexpected_percent": 100 * outcome.rows_unexpected / (outcome.rows_checked or 1),
        }
    return ExpectationValidationResult(
        success=outcome.success,
        expectation_config=ExpectationConfiguration(outcome.expectation, json.loads(outcome.kwargs)),
        result=figures,
        exception_info={
            "raised_exception": outcome.error is not None,
            "exception_message": escape(outcome.error or ""),
            "exception_traceback": "",
        },
    )
