"""What a load and a replay do around staging for a table's learned bounds and its expectations."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import replace

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.expectations import Outcome, record_outcomes
from lateetl_assets.audit.ledger import Ledger
from lateetl_assets.intake.contract import Staged
from lateetl_assets.intake.expectations.scope import Scope
from lateetl_assets.intake.expectations.suites import reason_of, spelled_out
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.loading.bounds import with_learned_bounds
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.quality import Expectation
from lateetl_assets.model.tables import StarTable

_FAILURES_TOLD = 5


class Screen:
    """It works before the transaction. The rows that it gives last as long as `stack`."""

    def __init__(self, table: StarTable, ledger: Ledger, execution: Execution, stack: ExitStack) -> None:
        self._table, self._ledger, self._execution, self._stack = table, ledger, execution, stack
        self._outcomes: list[Outcome] = []

    def prepare(self, feed: Feed, *, is_replay: bool = False) -> Feed:
        """A replay has no file to refuse, so there such an expectation rejects the row."""
        expectations = tuple(
            each.model_copy(update={"when_failed": "reject"})
            if is_replay and each.when_failed == "refuse"
            else each
            for each in self._expectations(feed)
        )
        bounded = with_learned_bounds(self._table, feed, self._ledger, self._execution.warehouse)
        return replace(bounded, expectations=expectations)

    def apply(
        self, feed: Feed, staged: Staged, deliveries: Collection[int], partly: Collection[int] = ()
    ) -> Staged:
        if not feed.expectations or staged.rows is None:
            return staged
        from lateetl_assets.intake.expectations.screening import screen

        space = self._stack.enter_context(Workspace(self._execution.engine.local))
        staged, outcomes = screen(space, feed, staged, deliveries, partly)
        self._outcomes += outcomes
        return staged

    def standing_reasons(self, feed: Feed) -> list[str]:
        """A row that was rejected for how it compares with others cannot be cleared by replaying it alone."""
        return [
            reason_of(each)
            for each in self._expectations(feed)
            if each.when_failed != "flag" and Scope.of(each) is not Scope.ROW
        ]

    def record(self) -> None:
        record_outcomes(self._outcomes, self._execution)

    def warnings(self) -> Iterator[str]:
        """Rejects and refusals are told anyway, but not the error that caused them."""
        told = [
            each
            for each in self._outcomes
            if not each.success
            and (each.when_failed == "flag" or (each.error and each.when_failed == "reject"))
        ]
        for each in told[:_FAILURES_TOLD]:
            yield f"{self._ledger.datafeeds[each.datafeed_key].path}: {each}"
        if more := len(told[_FAILURES_TOLD:]):
            yield f"{more:,} more failed validations are listed in expectation_results"

    def _expectations(self, feed: Feed) -> Iterator[Expectation]:
        return spelled_out(feed.expectations, self._execution.warehouse.star.folder)
