"""Telling a killed run from a slow one.

Dagster's default launcher never notices that a run's process has gone, so the run would hold its place
in the queue for good. Our steps therefore keep touching their run, and a sensor ends those that fall silent.
"""

import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any

import dagster as dg

from lateetl_assets.model.clock import in_utc, utc_now
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.orchestration.runs import STAR_TAG

DONE = "done"

_STARTING = (dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTING)
_STARTED = (dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING)
_BEATS_PER_DEATH = 6
# The longest that Dagster takes to tell a step that its turn in a pool has come.
_POOL_LAG = timedelta(seconds=15)
_KILLED = "The run gave no sign of life, so it was killed. The next load goes on from its last commit."


def step_tag(deployment: Deployment) -> str:
    """One for each star, since a run may load several."""
    return f"lateetl/{deployment.named('step')}"


def working(run_id: str) -> str:
    """It names the run, because a retry gets a copy of the tags."""
    return f"working in {run_id}"


@contextmanager
def heartbeat(deployment: Deployment, instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    def report(step: str) -> None:
        instance.add_run_tags(run_id, {STAR_TAG: deployment.name, step_tag(deployment): step})

    def beat() -> None:
        interval = deployment.star.model.automation.dead_after / _BEATS_PER_DEATH
        while not finished.wait(interval.total_seconds()):
            # Whatever Dagster's storage raises now, it may take the next beat.
            with suppress(Exception):
                report(working(run_id))

    finished, beating = threading.Event(), threading.Thread(target=beat, daemon=True)
    report(working(run_id))
    # An instance in memory has no sensors to reassure, and cannot be shared between threads.
    if not instance.is_ephemeral:
        beating.start()
    try:
        yield
    finally:
        finished.set()
        if beating.is_alive():
            beating.join()
        report(DONE)


def end_killed_runs(deployment: Deployment, instance: dg.DagsterInstance, own_jobs: Collection[str]) -> None:
    """Each of `own_jobs` is our step alone, in the run's own process."""
    active = dg.RunsFilter(statuses=[*_STARTING, *_STARTED], tags={STAR_TAG: deployment.name})
    for record in instance.get_run_records(active):
        if _was_killed(deployment, instance, record, is_ours=record.dagster_run.job_name in own_jobs):
            _end(instance, record.dagster_run)
    _free_slots(deployment, instance)


def _was_killed(
    deployment: Deployment, instance: dg.DagsterInstance, record: dg.RunRecord, *, is_ours: bool
) -> bool:
    run, heard_at = record.dagster_run, in_utc(record.update_timestamp)
    if run.status in _STARTING:
        # Run monitoring does this where it is on. With it off, nothing else would.
        timeout = timedelta(seconds=instance.run_monitoring_start_timeout_seconds)
        return (
            is_ours and not instance.run_monitoring_enabled and timedelta() < timeout < utc_now() - heard_at
        )
    deadline = utc_now() - deployment.star.model.automation.dead_after
    return heard_at < deadline and (
        _is_at_work(deployment, instance, run)
        or (is_ours and not _awaits_pool(deployment, instance, run, deadline))
    )


def _is_at_work(deployment: Deployment, instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    """An executor that sees our step's process die fails the step itself, and goes on with the others."""
    if run.tags.get(step_tag(deployment)) != working(run.run_id):
        return False
    steps = instance.get_run_step_stats(run.run_id)
    return not any(each.end_time for each in steps if each.step_key == deployment.named("tables"))


def _awaits_pool(
    deployment: Deployment, instance: dg.DagsterInstance, run: dg.DagsterRun, deadline: datetime
) -> bool:
    return any(
        not each.assigned_timestamp or in_utc(each.assigned_timestamp) + _POOL_LAG > deadline
        for each in _steps_in_pool(deployment, instance)
        if each.run_id == run.run_id
    )


def _free_slots(deployment: Deployment, instance: dg.DagsterInstance) -> None:
    """Only a run's own process gives back its slot, whoever marks the run as failed."""
    for step in _steps_in_pool(deployment, instance):
        run = instance.get_run_by_id(step.run_id)
        if run and run.is_finished and run.tags.get(STAR_TAG) == deployment.name:
            instance.event_log_storage.free_concurrency_slot_for_step(step.run_id, step.step_key)


def _steps_in_pool(deployment: Deployment, instance: dg.DagsterInstance) -> Sequence[Any]:
    """Those that have a slot, and those that wait for one. Dagster does not export their type."""
    storage = instance.event_log_storage
    if not storage.supports_global_concurrency_limits:
        return []
    return storage.get_concurrency_info(deployment.resource_key).pending_steps


def _end(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    if run.status == dg.DagsterRunStatus.CANCELING:
        instance.report_run_canceled(run, _KILLED)
    else:
        instance.report_run_failed(run, _KILLED)
