"""The window sensor: runs each window at its end plus the delay, one at a time and in order."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import dagster as dg
from pydantic import BaseModel

from lateetl_assets.orchestration import runs
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.orchestration.metadata import readable_failures
from lateetl_assets.orchestration.specs import window_key
from lateetl_assets.orchestration.window_load import WindowLoad
from lateetl_assets.orchestration.windows import Windows


class _Cursor(BaseModel):
    # For each source, where its next window starts.
    reached: dict[str, datetime] = {}
    # For each source, the last window that was reported as early.
    reported: dict[str, str] = {}


def window_sensor(
    deployment: Deployment, sources: Mapping[str, Windows], jobs: Sequence[dg.JobDefinition]
) -> dg.SensorDefinition:
    @dg.sensor(
        name=deployment.named("windows"),
        description="Runs each window at its end plus the delay. Missed windows catch up in order.",
        jobs=jobs,
        minimum_interval_seconds=runs.TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def windows(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        unfinished = runs.unfinished_runs(deployment, context.instance)
        if any(run.job_name == job.name for run in unfinished for job in jobs):
            return dg.SensorResult(skip_reason="The last window's run has not finished.")
        with readable_failures():
            return _decide(deployment, sources, _Cursor.model_validate_json(context.cursor or "{}"))

    return windows


def _decide(deployment: Deployment, sources: Mapping[str, Windows], cursor: _Cursor) -> dg.SensorResult:
    now = deployment.clock()
    spans = {name: each.after(cursor.reached.get(name), now) for name, each in sources.items()}
    cursor.reached = {name: span.start for name, span in spans.items()}
    requests: list[dg.RunRequest] = []
    notes, observations = [], []
    # The sort keeps loading order among windows that are due together, so dimensions go first.
    for name, span in sorted(spans.items(), key=lambda each: each[1].due):
        window = WindowLoad(sources[name], span)
        if now < span.due:
            notes.append(f"{name}: {span.key} is due at {span.due} UTC.")
        elif now < span.due + window.patience and window.missing:
            waits = f"{name}: {span.key} came early, and waits for {', '.join(window.missing)}"
            notes.append(f"{waits} until {span.due + window.patience} UTC.")
            if cursor.reported.get(name) != span.key:
                cursor.reported[name] = span.key
                key = window_key(deployment, sources[name])
                observations.append(
                    dg.AssetObservation(key, partition=span.key, metadata={"early": notes[-1]})
                )
        else:
            job, tags = deployment.named(sources[name].label), runs.tags(deployment, "window")
            requests.append(dg.RunRequest(job_name=job, partition_key=span.key, tags=tags))
            cursor.reached[name] = span.end
            break
    return dg.SensorResult(
        run_requests=requests,
        skip_reason=None if requests else " ".join(notes),
        cursor=cursor.model_dump_json(),
        asset_events=list(observations),
    )
