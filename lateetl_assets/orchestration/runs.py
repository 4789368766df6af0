"""A star's runs in flight, and telling a killed one from a slow one.

Dagster's default launcher never notices that a run's process has gone, so the run would hold its place
in the queue for good. Our steps therefore keep touching their run, and the sensors end runs that fall silent.
"""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import dagster as dg

from lateetl_assets.model.tables import StarTable
from lateetl_assets.orchestration.deployment import Deployment

STAR_TAG = "lateetl/star"
# Why a sensor asked for the run: arrival, window, wake or retry.
CAUSE_TAG = "lateetl/cause"
ATTEMPT_TAG = "lateetl/attempt"
STEP_TAG = "lateetl/step"
PARTITION_TAG = "dagster/partition"
# A run that failed for a refused file or model alone is not retried: only mending that can help.
REFUSED_TAG = "lateetl/refused"

# The daemon looks every 5 seconds. Asking for just as long would have it skip every other look.
TICK_SECONDS = 2

_Status = dg.DagsterRunStatus
_ACTIVE = [_Status.NOT_STARTED, _Status.STARTING, _Status.STARTED, _Status.CANCELING]
_BEATS_PER_DEATH = 6
# A process that has yet to start may be waiting for a container.
_PATIENCE_WHILE_STARTING = 3


@contextmanager
def heartbeat(deployment: Deployment, instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    def report(step: str) -> None:
        instance.add_run_tags(run_id, {STAR_TAG: deployment.name, STEP_TAG: step})

    def beat() -> None:
        interval = deployment.star.model.automation.dead_after / _BEATS_PER_DEATH
        while not finished.wait(interval.total_seconds()):
            # Whatever Dagster's storage raises now, it may take the next beat.
            with suppress(Exception):
                report("working")

    finished, beating = threading.Event(), threading.Thread(target=beat, daemon=True)
    report("working")
    # An instance in memory has no sensors to reassure, and cannot be shared between threads.
    if not instance.is_ephemeral:
        beating.start()
    try:
        yield
    finally:
        finished.set()
        if beating.is_alive():
            beating.join()
        report("done")


def unfinished_runs(deployment: Deployment, instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    """The star's runs that are queued or alive. Killed ones are marked as failed first."""
    for record in instance.get_run_records(dg.RunsFilter(statuses=_ACTIVE)):
        if _was_killed(deployment, record):
            _end(instance, record.dagster_run)
    unfinished = [_Status.QUEUED, *_ACTIVE]
    return list(instance.get_runs(dg.RunsFilter(statuses=unfinished, tags={STAR_TAG: deployment.name})))


def tables_of_run(deployment: Deployment, run: dg.DagsterRun) -> Collection[StarTable]:
    """A run with no selection may load any table."""
    return deployment.tables_of(
        deployment.tables_by_key if run.asset_selection is None else run.asset_selection
    )


def latest(deployment: Deployment, instance: dg.DagsterInstance, cause: str) -> dg.DagsterRun | None:
    return next(iter(instance.get_runs(dg.RunsFilter(tags=tags(deployment, cause)), limit=1)), None)


def tags(deployment: Deployment, cause: str) -> dict[str, str]:
    return {STAR_TAG: deployment.name, CAUSE_TAG: cause}


def _was_killed(deployment: Deployment, record: dg.RunRecord) -> bool:
    run, limit = record.dagster_run, deployment.star.model.automation.dead_after
    if run.status in (_Status.NOT_STARTED, _Status.STARTING):
        limit *= _PATIENCE_WHILE_STARTING
    return _should_beat(deployment, run) and datetime.now(UTC) - record.update_timestamp > limit


def _should_beat(deployment: Deployment, run: dg.DagsterRun) -> bool:
    """A run that also has other people's steps is only ours to judge while our step is working."""
    selected = {*(run.asset_selection or ()), *(each.asset_key for each in run.asset_check_selection or ())}
    if selected and selected <= deployment.tables_by_key.keys():
        return True
    is_our_job = run.job_name.startswith(deployment.named(""))
    return run.tags.get(STAR_TAG) == deployment.name and (is_our_job or run.tags.get(STEP_TAG) == "working")


def _end(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    message = (
        "The run gave no sign of life, so it was killed. Each table's load committed whole or not at all."
    )
    if run.status == _Status.CANCELING:
        instance.report_run_canceled(run, message)
    else:
        instance.report_run_failed(run, message)
