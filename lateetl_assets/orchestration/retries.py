"""The retry sensor: loads a table again when an input really changed, a wait ran out, or its run failed.

It compares states rather than following events, so it cannot miss a change. It asks once for each state,
so it cannot loop.
"""

from collections.abc import Iterator
from datetime import UTC, datetime

import dagster as dg
from pydantic import BaseModel

from lateetl_assets.model.tables import StarTable
from lateetl_assets.orchestration import runs
from lateetl_assets.orchestration.assets import limits_of, load_request
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.orchestration.progress import Progress, last_reported
from lateetl_assets.orchestration.windows import Windows

RECENT_FAILURES = 50

_Reports = dict[StarTable, tuple[int, Progress | None]]


class _Cursor(BaseModel):
    # The reason for which each table was last woken.
    woken: dict[str, str] = {}
    retried: list[str] = []


def retry_sensor(deployment: Deployment, jobs: list[dg.JobDefinition]) -> dg.SensorDefinition:
    @dg.sensor(
        name=deployment.named("retries"),
        description="Loads a fact again when a dimension changed or a wait ran out, and retries failed runs.",
        jobs=jobs,
        minimum_interval_seconds=runs.TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def retries(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        cursor = _Cursor.model_validate_json(context.cursor or "{}")
        requests = [
            *_wake(deployment, context.instance, cursor),
            *_retry(deployment, context.instance, cursor),
        ]
        context.update_cursor(cursor.model_dump_json())
        return requests or dg.SkipReason("No table is behind, and no retry is due.")

    return retries


def _wake(deployment: Deployment, instance: dg.DagsterInstance, cursor: _Cursor) -> Iterator[dg.RunRequest]:
    unfinished = runs.unfinished_runs(deployment, instance)
    busy = {table for run in unfinished for table in runs.tables_of_run(deployment, run)}
    reports = {table: last_reported(deployment, instance, table) for table in deployment.star.tables.values()}
    reasons = {
        table: reason
        for table in reports
        if table not in busy
        and (reason := "; ".join(_reasons(table, reports, deployment.clock())))
        and reason != cursor.woken.get(table.name)
    }
    if reasons:
        cursor.woken |= {table.name: reason for table, reason in reasons.items()}
        # Newer files are the arrival sensor's business, which knows whether they are whole.
        limits = limits_of(deployment, runs.latest(deployment, instance, "arrival"))
        yield load_request(
            deployment, deployment.with_dependants(reasons), limits, runs.tags(deployment, "wake")
        )


def _reasons(table: StarTable, reports: _Reports, now: datetime) -> Iterator[str]:
    own_event, own = reports[table]
    for needed in table.inputs:
        event, theirs = reports[needed]
        if theirs and event > own_event and theirs.changed_key != (own.inputs.get(needed.name) if own else 0):
            yield f"{needed.name} changed, in event {event}"
    if own and own.next_expiry and own.next_expiry <= now:
        yield f"a wait ran out at {own.next_expiry}"


def _retry(deployment: Deployment, instance: dg.DagsterInstance, cursor: _Cursor) -> Iterator[dg.RunRequest]:
    automation, now = deployment.star.model.automation, deployment.clock().replace(tzinfo=UTC)
    failed = dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE], tags={runs.STAR_TAG: deployment.name})
    records = instance.get_run_records(failed, limit=RECENT_FAILURES)
    cursor.retried = [
        each.dagster_run.run_id for each in records if each.dagster_run.run_id in cursor.retried
    ]
    for record in reversed(records):
        run = record.dagster_run
        attempt = int(run.tags.get(runs.ATTEMPT_TAG, 1))
        can_help = runs.CAUSE_TAG in run.tags and runs.REFUSED_TAG not in run.tags
        is_due = now >= record.update_timestamp + automation.backoff * 2 ** (attempt - 1)
        if can_help and is_due and attempt <= automation.retries and run.run_id not in cursor.retried:
            cursor.retried.append(run.run_id)
            yield from _again(deployment, run, attempt + 1)


def _again(deployment: Deployment, run: dg.DagsterRun, attempt: int) -> Iterator[dg.RunRequest]:
    tags = {**runs.tags(deployment, "retry"), runs.ATTEMPT_TAG: str(attempt)}
    if run.job_name == deployment.named("load"):
        if tables := runs.tables_of_run(deployment, run):
            yield load_request(deployment, tables, limits_of(deployment, run), tags)
        return
    for windows in Windows.of(deployment).values():
        key = run.tags.get(runs.PARTITION_TAG, "")
        # The model may have changed since.
        if run.job_name == deployment.named(windows.label) and windows.partitions.has_partition_key(key):
            yield dg.RunRequest(job_name=run.job_name, partition_key=key, tags=tags)
