"""What Dagster is told after a step: which tables were materialized, how the others stand, and the checks."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime

import dagster as dg

from lateetl_assets.audit.indicators import KEYS_PER_EXECUTION
from lateetl_assets.inspection.checks import next_turn
from lateetl_assets.loading.results import LoadResult, TableResult
from lateetl_assets.model.tables import StarTable
from lateetl_assets.orchestration import runs
from lateetl_assets.orchestration.checks import Checks, as_result, evaluate
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.orchestration.metadata import load_metadata, restatement_metadata, table_metadata
from lateetl_assets.orchestration.progress import Progress, last_materialized, last_reported
from lateetl_assets.warehouse.opening import Warehouse

Event = (
    dg.MaterializeResult[None]
    | dg.AssetMaterialization
    | dg.AssetObservation
    | dg.AssetCheckResult
    | dg.AssetCheckEvaluation
)


@dataclass
class Outcome:
    result: LoadResult
    materializations: list[dg.MaterializeResult[None]] = field(default_factory=list)
    # Of tables that stand otherwise than Dagster last heard, but must not look fresh for it.
    observations: list[dg.AssetObservation] = field(default_factory=list)
    checks: list[dg.AssetCheckEvaluation] = field(default_factory=list)
    published: list[dg.AssetKey] = field(default_factory=list)

    def events(
        self, assets: Collection[dg.AssetKey] = (), checks: Collection[dg.AssetCheckKey] = ()
    ) -> Iterator[Event]:
        """The `assets` and `checks` that the step was selected for are its outputs. The rest is only told."""
        for each in self.materializations:
            assert each.asset_key and each.data_version
            tags = {**(each.tags or {}), "dagster/data_version": each.data_version.value}
            told = dg.AssetMaterialization(each.asset_key, metadata=each.metadata, tags=tags)
            yield each if each.asset_key in assets else told
        yield from self.observations
        for check in self.checks:
            yield as_result(check) if check.asset_check_key in checks else check
        yield from map(dg.AssetMaterialization, self.published)


@dataclass(frozen=True)
class Reporter:
    deployment: Deployment
    context: dg.OpExecutionContext
    warehouse: Warehouse
    now: datetime

    def outcome(self, result: LoadResult, checks: Checks, chosen: Collection[dg.AssetCheckKey]) -> Outcome:
        """It covers every table, because a load also changes those in which it infers members."""
        deployment, warehouse, instance = self.deployment, self.warehouse, self.context.instance
        materialized, reported = last_materialized(deployment, instance), last_reported(deployment, instance)
        outcome, columns, wanted = Outcome(result), warehouse.engine.columns(), {*chosen}
        for key, table in deployment.tables_by_key.items():
            own_checks = {name: check for name, check in checks.items() if check.table is table}
            progress = Progress.of(
                table, warehouse.state, next_turn(own_checks.values(), warehouse, self.now)
            )
            loaded = result.tables.get(table.name)
            is_materialized = self._is_materialized(table, loaded, progress, materialized[table])
            if not is_materialized and progress == reported[table]:
                continue
            metadata = table_metadata(warehouse, table, columns[table.table])
            if is_materialized:
                # What Dagster has not heard of, or with no word so far, the last change.
                told = materialized[table].changed_key or progress.changed_key - KEYS_PER_EXECUTION
                if told < progress.changed_key:
                    metadata |= restatement_metadata(warehouse, table, told)
                outcome.materializations.append(
                    dg.MaterializeResult(
                        asset_key=key,
                        metadata=metadata | (load_metadata(loaded) if loaded else {}),
                        data_version=dg.DataVersion(str(progress.changed_key)),
                        tags=progress.tags,
                    )
                )
            else:
                outcome.observations.append(dg.AssetObservation(key, metadata=metadata, tags=progress.tags))
            if not (loaded and is_materialized):
                wanted.update(own_checks)
        outcome.checks += evaluate(checks, wanted, warehouse, self.now)
        copies = deployment.copies_by_key.items()
        outcome.published += [key for key, each in copies if str(each) in result.published]
        return outcome

    def _is_materialized(
        self, table: StarTable, loaded: TableResult | None, progress: Progress, last: Progress
    ) -> bool:
        """An automated run that finds nothing must not make a table look fresh, or wake other assets."""
        if progress.has_failed or progress.is_held or progress.refused_files:
            return bool(loaded and loaded.paths)
        if loaded and (loaded.status == "loaded" or runs.CAUSE_TAG not in self.context.run.tags):
            return True
        # An asset's page shows its last materialization, and calls it unsynced if an input's is newer.
        has_moved = (progress.counts, progress.seen_key) != (last.counts, last.seen_key)
        is_news = progress.loaded_at != last.loaded_at or (has_moved and not table.declared.freshness)
        return is_news and bool(progress.counts)
