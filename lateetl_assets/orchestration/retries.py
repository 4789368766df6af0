"""The retry sensor: runs a table again when an input really changed, a time ran out, or its run failed.

It compares states rather than following events, so it cannot miss a change. It asks once for each state,
so it cannot loop.
"""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

import dagster as dg
from pydantic import BaseModel

from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import StarTable
from lateetl_assets.orchestration import runs
from lateetl_assets.orchestration.assets import limits_of, load_request
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.orchestration.liveness import DONE, end_killed_runs, step_tag
from lateetl_assets.orchestration.progress import Progress, last_reported, troubles
from lateetl_assets.orchestration.windows import Windows

RECENT_FAILURES = 50

_Reported = Mapping[StarTable, Progress]


class _Cursor(BaseModel):
    # The reason for which each table was woken, for as long as it holds.
    woken: dict[str, str] = {}
    retried: list[str] = []


def retry_sensor(
    deployment: Deployment, jobs: list[dg.JobDefinition], manual_jobs: list[dg.JobDefinition]
) -> dg.SensorDefinition:
    @dg.sensor(
        name=deployment.named("retries"),
        description=(
            "Runs a table again when an input changed, a wait ran out or a check reached its age limit. "
            "Ends killed runs, and retries failed ones."
        ),
        jobs=jobs,
        minimum_interval_seconds=runs.TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def retries(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        instance, cursor = context.instance, _Cursor.model_validate_json(context.cursor or "{}")
        end_killed_runs(deployment, instance, [job.name for job in (*jobs, *manual_jobs)])
        # In this order, a run that ends meanwhile is either seen as busy or has reported.
        unfinished = runs.unfinished_runs(deployment, instance)
        loading = (run for run in unfinished if run.tags.get(step_tag(deployment)) != DONE)
        busy = {table for run in loading for table in runs.tables_of_run(deployment, run)}
        reported = last_reported(deployment, instance)
        requests = [
            *_wake(deployment, instance, cursor, reported, busy),
            *_retry(deployment, instance, cursor),
        ]
        context.update_cursor(cursor.model_dump_json())
        return requests or dg.SkipReason(
            " ".join([*troubles(deployment, instance, reported), "No retry is due."])
        )

    return retries


def _wake(
    deployment: Deployment,
    instance: dg.DagsterInstance,
    cursor: _Cursor,
    reported: _Reported,
    busy: set[StarTable],
) -> Iterator[dg.RunRequest]:
    now = deployment.clock()
    reasons = {
        table: why
        for table in reported
        if (why := "; ".join(_reasons(deployment.star, table, reported, now)))
    }
    cursor.woken = {table.name: cursor.woken[table.name] for table in reasons if table.name in cursor.woken}
    due = [table for table in reasons if table not in busy and reasons[table] != cursor.woken.get(table.name)]
    if due:
        cursor.woken |= {table.name: reasons[table] for table in due}
        # Newer files are the arrival sensor's business, which knows whether they are whole.
        limits = limits_of(deployment, runs.latest(deployment, instance, "arrival"))
        yield load_request(deployment, deployment.with_dependants(due), limits, runs.tags(deployment, "wake"))


def _reasons(star: Star, table: StarTable, reported: _Reported, now: datetime) -> Iterator[str]:
    own = reported[table]
    for needed in table.inputs:
        if 0 < reported[needed].changed_key >= own.seen_key:
            yield f"{needed.name} changed, at audit key {reported[needed].changed_key}"
    for read in star.upstream(table):
        if (loaded_at := reported[read].loaded_at) and loaded_at > (own.loaded_at or datetime.min):
            yield f"{read.name} was loaded at {loaded_at}"
    if own.next_expiry and own.next_expiry <= now:
        yield f"a wait ran out at {own.next_expiry}"
    if own.next_alarm and own.next_alarm <= now:
        yield f"a check reached its age limit at {own.next_alarm}"


def _retry(deployment: Deployment, instance: dg.DagsterInstance, cursor: _Cursor) -> Iterator[dg.RunRequest]:
    """The instance's `run_retries` go first, and count as attempts. They do not back off, so ours follow."""
    automation, now = deployment.star.model.automation, deployment.clock().replace(tzinfo=UTC)
    failed = dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE], tags={runs.STAR_TAG: deployment.name})
    records = instance.get_run_records(failed, limit=RECENT_FAILURES)
    cursor.retried = [
        each.dagster_run.run_id for each in records if each.dagster_run.run_id in cursor.retried
    ]
    for record in reversed(records):
        run = record.dagster_run
        if run.run_id in cursor.retried or not _is_ours_to_retry(instance, run):
            continue
        attempt = int(run.tags.get(runs.ATTEMPT_TAG, 1)) + int(run.tags.get("dagster/retry_number", 0))
        waited = now - record.update_timestamp
        if attempt <= automation.retries and waited >= automation.backoff * 2 ** (attempt - 1):
            cursor.retried.append(run.run_id)
            yield from _again(deployment, run, attempt + 1)


def _is_ours_to_retry(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    # Dagster writes its decision just after the failure.
    undecided = "true" if instance.run_retries_enabled else "false"
    return (
        runs.CAUSE_TAG in run.tags
        and run.tags.get(runs.RETRY_HELPS_TAG) != "false"
        and run.tags.get("dagster/will_retry", undecided) == "false"
    )


def _again(deployment: Deployment, run: dg.DagsterRun, attempt: int) -> Iterator[dg.RunRequest]:
    tags = {**runs.tags(deployment, "retry"), runs.ATTEMPT_TAG: str(attempt), "dagster/max_retries": "0"}
    if run.job_name == deployment.named("load"):
        if tables := runs.tables_of_run(deployment, run):
            yield load_request(deployment, tables, limits_of(deployment, run), tags)
        return
    for windows in Windows.of(deployment).values():
        key = run.tags.get(runs.PARTITION_TAG, "")
        # The model may have changed since.
        if run.job_name == deployment.named(windows.label) and windows.partitions.has_partition_key(key):
            yield dg.RunRequest(job_name=run.job_name, partition_key=key, tags=tags)
