import os
from datetime import UTC, datetime

import dagster as dg
import pytest

from lateetl_assets.orchestration.rehearsal import Rehearsal


class Unattended(Rehearsal):
    """A project under its sensors, where a test only drops files and moves the clock."""

    def __init__(self, project, instance, now):
        super().__init__(project.star, instance, now)
        self.project = project

    def drop(self, path, content, at=None):
        self.project.deliver(path, content)
        moment = (at or self.now).replace(tzinfo=UTC).timestamp()
        os.utime(self.project.folder / "landing" / path, (moment, moment))

    def materialize(self, *keys):
        return self.execute(dg.RunRequest(asset_selection=[dg.AssetKey(key) for key in keys] or None))

    def loads(self):
        """What each run materialized, until the sensors had nothing more to ask."""
        return [run.materialized for run in self.run_until_idle()]

    def metadata(self, key):
        event = self.instance.get_latest_materialization_event(dg.AssetKey(key))
        return {name: each.value for name, each in event.asset_materialization.metadata.items()}


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as instance:
        yield instance


@pytest.fixture
def unattended(project, instance, monkeypatch):
    def start(model, now=None, checks=False):
        if not checks:
            # Checks have tests of their own, and take most of a small run's time.
            monkeypatch.setattr("lateetl_assets.orchestration.checks.checks_of", lambda *_: [])
        project.model(model)
        return Unattended(project, instance, now or datetime.now(UTC).replace(tzinfo=None))

    return start
