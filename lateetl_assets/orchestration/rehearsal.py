"""The real sensors and jobs, run in this process on a clock that moves only when it is told to."""

import warnings
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import dagster as dg

from lateetl_assets.model.star import Star
from lateetl_assets.orchestration.definitions import definitions_of
from lateetl_assets.orchestration.deployment import DEFAULT_NAME, Deployment

TICK = timedelta(seconds=5)
_SENSORS = ("arrivals", "windows", "retries")
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}

Instance = dg.DagsterInstance


def instance_in(home: Path | None) -> Instance:
    """With no home, the history is kept in memory, which is much quicker."""
    return Instance.from_config(str(home)) if home else Instance.ephemeral()


@dataclass(frozen=True)
class RehearsedRun:
    sensor: str
    result: dg.ExecuteInProcessResult

    @property
    def success(self) -> bool:
        return self.result.success

    @property
    def failure(self) -> str:
        errors = (event.step_failure_data.error for event in self.result.get_step_failure_events())
        return "".join((error.cause or error).message for error in errors if error)

    @property
    def materialized(self) -> list[str]:
        events = self.result.get_asset_materialization_events()
        return [event.asset_key.path[-1] for event in events if event.asset_key]


class Rehearsal:
    """Stands in for the daemon, in the demo and in tests."""

    def __init__(self, star: Star, instance: Instance, now: datetime, name: str | None = None) -> None:
        self.instance, self.now = instance, now
        self.deployment = Deployment(
            star, name or DEFAULT_NAME, [name] if name else [], clock=lambda: self.now
        )
        # Dagster warns of a parameter that it passes to itself, as it gives a sensor's jobs their resources.
        with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
            self.repository = definitions_of(self.deployment).get_repository_def()
        # What each sensor said when it last asked for no run.
        self.skipped: dict[str, str | None] = {}
        self.cursors: dict[str, str | None] = {}

    def ask(self, sensor: str) -> list[dg.RunRequest]:
        """Evaluate `arrivals`, `windows` or `retries` once."""
        definition = self.repository.get_sensor_def(self.deployment.named(sensor))
        with dg.build_sensor_context(
            self.instance,
            self.cursors.get(sensor),
            repository_def=self.repository,
            sensor_name=definition.name,
        ) as context:
            tick = definition.evaluate_tick(context)
        self.cursors[sensor], self.skipped[sensor] = tick.cursor, tick.skip_message
        for event in tick.asset_events:
            self.instance.report_runless_asset_event(event)
        return list(tick.run_requests or ())

    def execute(self, request: dg.RunRequest) -> dg.ExecuteInProcessResult:
        return self.repository.get_job(request.job_name or self.deployment.named("load")).execute_in_process(
            {**request.run_config, **_QUIET},
            instance=self.instance,
            partition_key=request.partition_key,
            asset_selection=request.asset_selection,
            tags=request.tags,
            raise_on_error=False,
        )

    def tick(self) -> list[RehearsedRun]:
        """Move on by one tick of the daemon, and carry out what each sensor asks for."""
        self.now += TICK
        sensors = [each for each in _SENSORS if self.repository.has_sensor_def(self.deployment.named(each))]
        return [RehearsedRun(name, self.execute(request)) for name in sensors for request in self.ask(name)]

    def run_until_idle(self) -> list[RehearsedRun]:
        """Tick until files have had time to come to rest, and the sensors ask for nothing more."""
        results = self.tick()
        self.now += self.deployment.star.model.automation.settle
        while more := self.tick():
            results += more
        return results
