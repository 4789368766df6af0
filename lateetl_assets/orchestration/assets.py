"""One asset for each dimension and fact.

Any selection of them, with its checks, is one step. So it opens the warehouse once and never competes with
itself, under any executor. The loader holds back the facts of a failed dimension, and loads the others.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import dagster as dg

from lateetl_assets.intake.contract import Landed
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.tables import StarTable
from lateetl_assets.orchestration.checks import Checks, as_result, check_specs, evaluate
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.orchestration.limits import Limits, LoadConfig
from lateetl_assets.orchestration.outcome import Event
from lateetl_assets.orchestration.runs import STAR_TAG
from lateetl_assets.orchestration.specs import table_spec
from lateetl_assets.orchestration.steps import DagsterStep


def table_assets(deployment: Deployment, checks: Checks, kind: str) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=deployment.named("tables"),
        specs=[table_spec(deployment, table, kind) for table in deployment.star.tables.values()],
        check_specs=check_specs(checks),
        can_subset=True,
        required_resource_keys={deployment.resource_key},
        pool=deployment.resource_key,
    )
    def tables(context: dg.AssetExecutionContext, config: LoadConfig) -> Iterator[Event]:
        def accept(feed: Feed, landed: Landed) -> bool:
            return config.limits is None or config.limits.accept(feed, landed, deployment.clock())

        step, chosen_checks = (
            DagsterStep(deployment, context.op_execution_context),
            context.selected_asset_check_keys,
        )
        with step.running():
            if chosen := deployment.tables_of(context.selected_asset_keys):
                outcome = step.perform(
                    "load", lambda loader: loader.load(chosen, accept), checks, chosen_checks
                )
                yield from outcome.events(context.selected_asset_keys, chosen_checks)
                step.conclude(outcome)
            else:
                with step.resource.open(deployment.star, read_only=True) as warehouse:
                    results = list(evaluate(checks, chosen_checks, warehouse, deployment.clock()))
                yield from map(as_result, results)

    return tables


def load_job(deployment: Deployment) -> Any:  # Dagster does not export the type of an unresolved job.
    return dg.define_asset_job(
        deployment.named("load"),
        selection=list(deployment.tables_by_key),
        description="Loads what is new, dimensions before facts, and runs the checks.",
        tags={STAR_TAG: deployment.name},
        executor_def=dg.in_process_executor,
    )


def load_request(
    deployment: Deployment, tables: Iterable[StarTable], limits: Limits, tags: dict[str, str]
) -> dg.RunRequest:
    return dg.RunRequest(
        job_name=deployment.named("load"),
        asset_selection=[deployment.key(table) for table in tables],
        run_config={"ops": {deployment.named("tables"): {"config": {"limits": limits.model_dump()}}}},
        tags=tags,
    )


def limits_of(deployment: Deployment, run: dg.DagsterRun | None) -> Limits:
    """What a run that `load_request` asked for was allowed to take. With no run, nothing."""
    config: Any = run.run_config if run else {}
    for key in ("ops", deployment.named("tables"), "config", "limits"):
        config = config.get(key) or {}
    return Limits(**config)
