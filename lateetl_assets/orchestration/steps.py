"""What every step does: open the warehouse once, change some tables, and say what became of them."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import dagster as dg

from lateetl_assets.audit.execution import Run
from lateetl_assets.errors import LateEtlError, UsageError
from lateetl_assets.inspection.checks.gate import gated
from lateetl_assets.loading.results import LoadResult, TableResult
from lateetl_assets.operations.loader import Loader, loader_for
from lateetl_assets.orchestration import runs
from lateetl_assets.orchestration.checks import Checks
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.orchestration.liveness import heartbeat
from lateetl_assets.orchestration.metadata import fit_to_keep, readable_failures
from lateetl_assets.orchestration.outcome import Outcome, Reporter
from lateetl_assets.orchestration.resources import WarehouseResource
from lateetl_assets.words import counted

Operation = Callable[[Loader], LoadResult]


@dataclass(frozen=True)
class DagsterStep:
    deployment: Deployment
    context: dg.OpExecutionContext

    @property
    def resource(self) -> WarehouseResource:
        resource: WarehouseResource = getattr(self.context.resources, self.deployment.resource_key)
        return resource

    @contextmanager
    def running(self) -> Iterator[None]:
        """Give signs of life, and show the loader's warnings and errors in the run's log."""
        log, relay = logging.getLogger("lateetl_assets"), _Relay(self.context.log)
        with (
            heartbeat(self.deployment, self.context.instance, self.context.run_id),
            readable_failures(),
            self.deployment.naming_the_model(),
        ):
            log.addHandler(relay)
            try:
                yield
            except UsageError:
                self._rule_out_retries()
                raise
            finally:
                log.removeHandler(relay)

    def perform(
        self, name: str, operation: Operation, checks: Checks, chosen: Collection[dg.AssetCheckKey]
    ) -> Outcome:
        """The warehouse is closed again before Dagster hears the outcome, which takes it a while."""
        with self.resource.open(self.deployment.star) as warehouse:
            run = gated(Run(name, self.context.run_id, self.deployment.clock()))
            result = operation(loader_for(warehouse, run))
            return Reporter(self.deployment, self.context, warehouse, run.now).outcome(result, checks, chosen)

    def conclude(self, outcome: Outcome) -> None:
        """Sum the run up, and fail it where `lateetl load` would exit with 1."""
        result, log, tables = outcome.result, self.context.log, self.deployment.star.tables
        for table in result.tables.values():
            for warning in table.warnings:
                log.warning(f"{tables[table.name].table}: {fit_to_keep(warning)}")
        for check in outcome.checks:
            if not check.passed:
                log.warning(
                    f"{check.asset_key.path[-1]} fails its check {check.check_name}. {check.description}"
                )
        log.info("\n".join(f"{tables[name].table}: {_summary(each)}" for name, each in result.tables.items()))
        if result.ok:
            return
        if not (result.failure or any(table.status == "failed" for table in result.tables.values())):
            self._rule_out_retries()
        faults = [fit_to_keep(fault) for fault in result.faults]
        hint = ["`lateetl status` shows the values that are left out here."] * (faults != result.faults)
        raise LateEtlError("\n".join(faults + hint))

    def _rule_out_retries(self) -> None:
        # Any other run may have other people's steps too.
        if runs.CAUSE_TAG in self.context.run.tags:
            self.context.instance.add_run_tags(self.context.run_id, {runs.RETRY_HELPS_TAG: "false"})


def _summary(table: TableResult) -> str:
    did: str = "refused a file" if table.refusals else table.status
    if table.paths:
        did += f", with {counted(table.counts.get('rows_received', 0), 'new row')}"
    totals = (f"{count:,} {name}" for name, count in table.totals.items() if count and name != "received")
    return f"{did}. Now {', '.join(totals) or 'empty'}."


class _Relay(logging.Handler):
    def __init__(self, run_log: logging.Logger) -> None:
        super().__init__(logging.WARNING)
        self._run_log = run_log

    def emit(self, record: logging.LogRecord) -> None:
        self._run_log.log(record.levelno, fit_to_keep(record.getMessage()))
