"""What Dagster is told after a step: which tables were materialized, how the others stand, and the checks."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime

import dagster as dg

from lateetl_assets.inspection.checks import next_turn
from lateetl_assets.loading.results import LoadResult, TableResult
from lateetl_assets.model.tables import StarTable
from lateetl_assets.orchestration import runs
from lateetl_assets.orchestration.checks import Checks, checks_on, evaluate
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.orchestration.metadata import load_metadata, table_metadata
from lateetl_assets.orchestration.progress import Progress, last_materialized, last_reported
from lateetl_assets.warehouse.opening import Warehouse

Event = dg.AssetMaterialization | dg.AssetObservation | dg.AssetCheckEvaluation


@dataclass
class Outcome:
    result: LoadResult
    materializations: list[dg.MaterializeResult[None]] = field(default_factory=list)
    # Of tables that stand otherwise than Dagster last heard, but must not look fresh for it.
    observations: list[dg.AssetObservation] = field(default_factory=list)
    checks: list[dg.AssetCheckEvaluation] = field(default_factory=list)

    def events(self) -> Iterator[Event]:
        """For an op, which has no outputs of its own to give to the assets."""
        for each in self.materializations:
            assert each.asset_key
            yield dg.AssetMaterialization(each.asset_key, metadata=each.metadata, tags=each.tags)
        yield from self.observations
        yield from self.checks


@dataclass(frozen=True)
class Reporter:
    deployment: Deployment
    context: dg.OpExecutionContext
    warehouse: Warehouse
    now: datetime

    def outcome(self, result: LoadResult, checks: Checks, chosen: Collection[dg.AssetCheckKey]) -> Outcome:
        """It covers every table, because a load also changes those in which it infers members."""
        deployment, warehouse, outcome = self.deployment, self.warehouse, Outcome(result)
        reported, columns = last_reported(deployment, self.context.instance), warehouse.engine.columns()
        observed = []
        for key, table in deployment.tables_by_key.items():
            own_checks = [check for check in checks.values() if check.table is table]
            progress = Progress.of(table, warehouse.state, next_turn(own_checks, warehouse, self.now))
            loaded = result.tables.get(table.name)
            if loaded and self._is_materialized(table, loaded, progress):
                outcome.materializations.append(
                    dg.MaterializeResult(
                        asset_key=key,
                        metadata=table_metadata(warehouse, table, columns[table.table])
                        | load_metadata(loaded),
                        data_version=dg.DataVersion(str(progress.changed_key)),
                        tags=progress.tags,
                    )
                )
            elif progress != reported[table]:
                observed.append(table)
                metadata = table_metadata(warehouse, table, columns[table.table])
                outcome.observations.append(dg.AssetObservation(key, metadata=metadata, tags=progress.tags))
        wanted = {*chosen, *checks_on(deployment, checks, observed)}
        outcome.checks += evaluate(checks, wanted, warehouse, self.now)
        return outcome

    def _is_materialized(self, table: StarTable, result: TableResult, progress: Progress) -> bool:
        """An automated run that finds nothing must not make a table look fresh, or wake other assets."""
        if result.status in ("waiting", "failed"):
            return False
        if runs.CAUSE_TAG not in self.context.run.tags:
            return True
        last = last_materialized(self.deployment, self.context.instance, table)
        # Dagster calls a table unsynced until it is materialized after its inputs.
        has_caught_up = progress.seen_key != last.seen_key and not table.declared.freshness
        is_news = result.status == "loaded" or progress.loaded_at != last.loaded_at or has_caught_up
        return is_news and progress.loaded_at is not None
