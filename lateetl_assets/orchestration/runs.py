"""A star's runs, and the tags by which the sensors know them."""

from collections.abc import Collection

import dagster as dg

from lateetl_assets.model.tables import StarTable
from lateetl_assets.orchestration.deployment import Deployment

STAR_TAG = "lateetl/star"
# Why a sensor asked for the run: arrival, window, wake or retry.
CAUSE_TAG = "lateetl/cause"
ATTEMPT_TAG = "lateetl/attempt"
PARTITION_TAG = "dagster/partition"
# "false" on a run that failed for a refused file or model alone: only mending that can help.
RETRY_HELPS_TAG = "dagster/retry_on_asset_or_op_failure"

# The daemon looks every 5 seconds. Asking for just as long would have it skip every other look.
TICK_SECONDS = 2

_Status = dg.DagsterRunStatus
_UNFINISHED = [_Status.QUEUED, _Status.NOT_STARTED, _Status.STARTING, _Status.STARTED, _Status.CANCELING]


def unfinished_runs(deployment: Deployment, instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    records = instance.get_run_records(dg.RunsFilter(statuses=_UNFINISHED, tags={STAR_TAG: deployment.name}))
    return [each.dagster_run for each in records]


def tables_of_run(deployment: Deployment, run: dg.DagsterRun) -> Collection[StarTable]:
    """A run with no selection may load any table."""
    return deployment.tables_of(
        deployment.tables_by_key if run.asset_selection is None else run.asset_selection
    )


def latest(
    deployment: Deployment, instance: dg.DagsterInstance, cause: str | None = None
) -> dg.DagsterRun | None:
    wanted = tags(deployment, cause) if cause else {STAR_TAG: deployment.name}
    return next((each.dagster_run for each in instance.get_run_records(dg.RunsFilter(tags=wanted), 1)), None)


def tags(deployment: Deployment, cause: str) -> dict[str, str]:
    return {STAR_TAG: deployment.name, CAUSE_TAG: cause}
