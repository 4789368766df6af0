"""What each expectation made of each delivery. It holds no value from a row, only where the rows are."""

import json
from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass

from lateetl_assets.audit.execution import Execution
from lateetl_assets.model.types import BOOLEAN, DOUBLE, INTEGER, TEXT, table_columns
from lateetl_assets.warehouse.relations import is_among
from lateetl_assets.warehouse.sql import sql, text

RESULTS = "expectation_results"
_OUTCOME_COLUMNS = table_columns(
    datafeed_key=INTEGER,
    check_name=TEXT,
    expectation=TEXT,
    kwargs=TEXT,
    when_failed=TEXT,
    success=BOOLEAN,
    rows_checked=INTEGER,
    rows_unexpected=INTEGER,
    first_lines=TEXT,
    observed=DOUBLE,
    error=TEXT,
)
RESULT_COLUMNS = (*table_columns(table_name=TEXT, audit_key=INTEGER), *_OUTCOME_COLUMNS)


@dataclass(frozen=True)
class Outcome:
    datafeed_key: int
    check_name: str
    expectation: str
    # As JSON.
    kwargs: str
    when_failed: str
    success: bool
    rows_checked: int
    rows_unexpected: int
    # The first few unexpected lines, as in "2, 7". Empty if the delivery was judged as a whole.
    first_lines: str
    # The figure that an expectation about a whole delivery found, such as a mean.
    observed: float | None
    error: str | None

    def __str__(self) -> str:
        column = json.loads(self.kwargs).get("column")
        subject = f"{self.expectation} on {column}" if column else self.expectation
        if self.error:
            return f"{subject} could not be evaluated: {self.error}"
        if self.first_lines:
            share = f"{self.rows_unexpected:,} of {self.rows_checked:,} rows"
            return f"{subject} fails on {share}. See line {self.first_lines}"
        return f"{subject} fails" + (f" with {self.observed:g}" if self.observed is not None else "")


def forget_outcomes(datafeed_keys: Collection[int], execution: Execution) -> None:
    doomed = "DELETE FROM $results WHERE table_name = $table AND $is_chosen"
    is_chosen = is_among("datafeed_key", datafeed_keys)
    execution.engine.run(sql(doomed, results=RESULTS, table=text(execution.name), is_chosen=is_chosen))


def record_outcomes(outcomes: Sequence[Outcome], execution: Execution) -> None:
    """A refused file is validated again by each load, and only its latest outcomes are kept."""
    if not outcomes:
        return
    forget_outcomes({each.datafeed_key for each in outcomes}, execution)
    rows = [(execution.name, execution.key, *astuple(each)) for each in outcomes]
    execution.engine.insert_values(RESULTS, RESULT_COLUMNS, rows)
