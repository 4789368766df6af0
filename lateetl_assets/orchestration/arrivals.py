"""The arrival sensor: a delivery that has stopped growing starts a run of the tables that it affects.

It looks at the landing folder and keeps a digest of each source, so it never opens the warehouse.
"""

from collections.abc import Collection
from datetime import datetime, timedelta

import dagster as dg
from pydantic import BaseModel

from lateetl_assets.intake.sources.folders import EPOCH
from lateetl_assets.model.source import Source
from lateetl_assets.orchestration import runs
from lateetl_assets.orchestration.assets import load_request
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.orchestration.limits import Limits
from lateetl_assets.orchestration.progress import last_reported, troubles
from lateetl_assets.orchestration.watching import NOTHING, Sighting, Watch

# How long a delivery waits for another that is still being written.
LONGEST_HOLD = timedelta(minutes=5)


class _SourceMemory(BaseModel):
    # The digest of what the last run was asked to load.
    digest: str = NOTHING
    files: int = 0
    watch: Watch = Watch()
    held_since: datetime | None = None


class _Cursor(BaseModel):
    model_version: str | None = None
    sources: dict[str, _SourceMemory] = {}
    # The sources of the last run. Unless it succeeded, the next one takes them on.
    asked_for: list[str] = []


def arrival_sensor(deployment: Deployment, job: dg.JobDefinition) -> dg.SensorDefinition:
    @dg.sensor(
        name=deployment.named("arrivals"),
        description="Loads each delivery once it has stopped growing, dimensions before facts.",
        job=job,
        minimum_interval_seconds=runs.TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def arrivals(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        cursor = _Cursor.model_validate_json(context.cursor or "{}")
        outcome = _Tick(deployment, context.instance, cursor).decide()
        context.update_cursor(cursor.model_dump_json(exclude_defaults=True))
        return outcome

    return arrivals


class _Tick:
    def __init__(self, deployment: Deployment, instance: dg.DagsterInstance, cursor: _Cursor) -> None:
        self.deployment, self.instance, self.cursor = deployment, instance, cursor
        self.now, self.automation = deployment.clock(), deployment.star.model.automation
        sources = {name: source for name, source in deployment.sources.items() if not source.window}
        cursor.sources = {name: cursor.sources.get(name, _SourceMemory()) for name in sources}
        self.seen = {name: self._look_at(name, source) for name, source in sources.items()}

    def decide(self) -> dg.RunRequest | dg.SkipReason:
        unfinished = runs.unfinished_runs(self.deployment, self.instance)
        if any(run.tags.get(runs.CAUSE_TAG) == "arrival" for run in unfinished):
            return dg.SkipReason("The last run has not finished.")
        changed = [
            name for name, each in self.seen.items() if each.digest != self.cursor.sources[name].digest
        ]
        held = {name for name in changed if self._is_held(name)}
        version = self.deployment.star.version
        if (ready := {*changed} - held) or self.cursor.model_version not in (None, version):
            return self._request(ready, held)
        growing = ", ".join(name for name, each in self.seen.items() if each.is_growing)
        standing = list(
            troubles(self.deployment, self.instance, last_reported(self.deployment, self.instance))
        )
        quiet = "No new delivery has come." if standing else "Nothing is new."
        return dg.SkipReason(
            " ".join([*standing, f"Files are still being written: {growing}." if growing else quiet])
        )

    def _request(self, ready: set[str], held: Collection[str]) -> dg.RunRequest:
        deployment, cursor = self.deployment, self.cursor
        last = runs.latest(deployment, self.instance, "arrival")
        sources = ready.union(() if last and last.is_success else cursor.asked_for)
        tables = deployment.with_dependants(deployment.fed_by(sources))
        if cursor.model_version != deployment.star.version:
            tables = list(deployment.star.tables.values())
        cursor.model_version, cursor.asked_for = deployment.star.version, sorted(sources)
        for name in ready:
            seen, watch = self.seen[name], cursor.sources[name].watch
            cursor.sources[name] = _SourceMemory(digest=seen.digest, files=seen.files, watch=watch)
        limits = Limits(
            quiet_since=(self.now - self.automation.settle).isoformat(),
            sources={name: each.limit for name, each in self.seen.items() if name not in held},
        )
        return load_request(deployment, tables, limits, runs.tags(deployment, "arrival"))

    def _is_held(self, name: str) -> bool:
        memory, seen = self.cursor.sources[name], self.seen[name]
        is_being_rewritten = seen.is_growing and seen.files < memory.files
        # Were a fact loaded while its members are still being written, `discard` would drop it.
        before = [self.seen[other] for other in self.deployment.sources_before(name) if other in self.seen]
        if not (is_being_rewritten or seen.is_mid_burst or any(each.is_growing for each in before)):
            return False
        memory.held_since = memory.held_since or self.now
        return self.now - memory.held_since < LONGEST_HOLD

    def _look_at(self, name: str, source: Source) -> Sighting:
        if source.is_files:
            return self.cursor.sources[name].watch.look(self.deployment.star, name, source, self.now)
        return Sighting(digest=self._edition(source))

    def _edition(self, source: Source) -> str:
        """A table has changed when its asset was materialized. With no asset, it may have at any time."""
        if source.asset is None:
            return f"poll {(self.now - EPOCH) // self.automation.poll}"
        key = dg.AssetKey.from_user_string(source.asset)
        latest = self.instance.fetch_materializations(key, limit=1).records
        return f"materialization {latest[0].storage_id}" if latest else NOTHING
