"""One asset for each published copy, downstream of every table.

A step that changes the star publishes before it lets go of the warehouse, and tells Dagster which copies it
wrote. So a copy's own step is needed only to write it on demand.
"""

from pathlib import Path

import dagster as dg

from lateetl_assets.audit.execution import Run
from lateetl_assets.inspection.checks.gate import gated
from lateetl_assets.model.publish import Destination
from lateetl_assets.operations.publish import require_fit_to_publish
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.orchestration.descriptions import describe_copy
from lateetl_assets.orchestration.steps import DagsterStep
from lateetl_assets.publishing import copies
from lateetl_assets.publishing.files import Copy, DatabaseCopy


def copy_assets(deployment: Deployment) -> list[dg.AssetsDefinition]:
    return [_copy_asset(deployment, key, each) for key, each in deployment.copies_by_key.items()]


def _copy_asset(deployment: Deployment, key: dg.AssetKey, destination: Destination) -> dg.AssetsDefinition:
    @dg.asset(
        key=key,
        deps=list(deployment.tables_by_key),
        description=describe_copy(destination),
        group_name=deployment.group or deployment.name,
        owners=deployment.owners,
        kinds={_kind(destination)},
        required_resource_keys={deployment.resource_key},
        pool=deployment.resource_key,
    )
    def copy(context: dg.AssetExecutionContext) -> None:
        step = DagsterStep(deployment, context.op_execution_context)
        with step.running(), step.resource.open(deployment.star) as warehouse:
            require_fit_to_publish(warehouse, gated(Run("publish", now=deployment.clock())))
            copies.publish(warehouse, [destination], only_if_stale=True)

    return copy


def _kind(destination: Destination) -> str:
    if isinstance(destination, Path):
        return "duckdb" if isinstance(Copy.at(destination), DatabaseCopy) else "parquet"
    return "postgres"
