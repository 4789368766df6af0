"""What every step does: open the warehouse once, change some tables, and say what became of them."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import dagster as dg

from lateetl_assets.audit.execution import Run
from lateetl_assets.errors import LateEtlError, UsageError
from lateetl_assets.loading.results import LoadResult
from lateetl_assets.model.tables import StarTable
from lateetl_assets.operations.loader import Loader, loader_for
from lateetl_assets.orchestration import runs
from lateetl_assets.orchestration.checks import Checks, evaluate
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.orchestration.metadata import readable_failures, table_metadata, without_credentials
from lateetl_assets.orchestration.progress import PROGRESS, Progress, last_reported
from lateetl_assets.orchestration.resources import WarehouseResource
from lateetl_assets.warehouse.opening import Warehouse

Operation = Callable[[Loader], LoadResult]
Event = dg.AssetMaterialization | dg.AssetCheckEvaluation


@dataclass(frozen=True)
class Outcome:
    result: LoadResult
    materializations: list[dg.MaterializeResult[None]]
    checks: list[dg.AssetCheckEvaluation]

    def events(self) -> Iterator[Event]:
        """For an op, which has no outputs of its own to give to the assets."""
        for each in self.materializations:
            assert each.asset_key
            yield dg.AssetMaterialization(each.asset_key, metadata=each.metadata)
        yield from self.checks


@dataclass(frozen=True)
class Step:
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
        with runs.heartbeat(self.deployment, self.context.instance, self.context.run_id), readable_failures():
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
            run = Run(name, self.context.run_id, self.deployment.clock())
            result = operation(loader_for(warehouse, run))
            materializations = list(self._materializations(warehouse, result))
            return Outcome(result, materializations, list(evaluate(checks, chosen, warehouse, run.now)))

    def conclude(self, result: LoadResult) -> None:
        """Fail the run where `lateetl load` would exit with 1."""
        for table in result.tables.values():
            for warning in table.warnings:
                self.context.log.warning(without_credentials(f"{table.name}: {warning}"))
        if result.ok:
            return
        if not (result.failure or any(table.status == "failed" for table in result.tables.values())):
            self._rule_out_retries()
        raise LateEtlError("\n".join(result.faults))

    def _rule_out_retries(self) -> None:
        self.context.instance.add_run_tags(self.context.run_id, {runs.REFUSED_TAG: "true"})

    def _materializations(
        self, warehouse: Warehouse, result: LoadResult
    ) -> Iterator[dg.MaterializeResult[None]]:
        columns = warehouse.engine.columns()
        for name, each in result.tables.items():
            table = warehouse.star.tables[name]
            progress = Progress.of(table, warehouse.state)
            if each.status == "loaded" or (each.status == "unchanged" and self._is_news(table, progress)):
                metadata = table_metadata(warehouse, table, each, columns[table.table])
                yield dg.MaterializeResult(
                    asset_key=self.deployment.key(table),
                    metadata={**metadata, PROGRESS: progress.model_dump(mode="json")},
                    data_version=dg.DataVersion(str(progress.changed_key)),
                )

    def _is_news(self, table: StarTable, progress: Progress) -> bool:
        """An automated run that finds nothing must not make a table look fresh, or wake other assets."""
        if runs.CAUSE_TAG not in self.context.run.tags:
            return True
        return progress != last_reported(self.deployment, self.context.instance, table)[1]


class _Relay(logging.Handler):
    def __init__(self, run_log: logging.Logger) -> None:
        super().__init__(logging.WARNING)
        self._run_log = run_log

    def emit(self, record: logging.LogRecord) -> None:
        self._run_log.log(record.levelno, without_credentials(record.getMessage()))
