"""A project under the real Dagster daemon and web server, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import dagster as dg
import psutil

from lateetl_assets.cli.shipped import shipped
from lateetl_assets.orchestration.liveness import working

DEFINITIONS = """
from pathlib import Path

from lateetl_assets import build_definitions

defs = build_definitions(Path(__file__).parent)
"""


def wait_for(condition, seconds):
    """How long it took to come true."""
    started = time.monotonic()
    while not condition():
        assert time.monotonic() - started < seconds, f"still not true after {seconds} s"
        time.sleep(0.25)
    return time.monotonic() - started


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def drop(project, path, content):
    """Deliver a file with the real time."""
    file = project.folder / "landing" / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content)


class Served:
    def __init__(self, project, settings=None):
        """`settings` are added to a dagster.yaml with nothing else. The default is the one that we ship."""
        self.project, self.home = project, project.folder / "dagster"
        project.write("definitions.py", DEFINITIONS)
        project.write("dagster/dagster.yaml", f"telemetry: {{enabled: false}}\n{settings}")
        if settings is None:
            shutil.copy(shipped("resources/dagster.yaml"), self.home)
        self.instance = dg.DagsterInstance.from_config(str(self.home))
        self._processes = {}
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name in list(self._processes):
            self.kill(name)
        self.instance.dispose()

    def start_daemon(self):
        started = time.time()
        self._start("dagster-daemon", "run")
        wait_for(lambda: self._has_ticked_since(started), 180)

    def start_web_server(self):
        self._start("dagster-webserver", "--host", "127.0.0.1", "--port", str(self.port))
        wait_for(lambda: is_listening(self.port), 180)

    def kill(self, name):
        """End the program with its code server and runs, as a power cut would."""
        process = self._processes.pop(name)
        for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.send_signal(signal.SIGKILL)
        process.wait()

    def figure(self, asset, name):
        event = self.instance.get_latest_materialization_event(dg.AssetKey(asset))
        found = event and event.asset_materialization.metadata.get(name)
        return found and found.value

    def working(self):
        """The runs in which our step is at work, or was when it was killed."""
        return [run for run in self.instance.get_runs() if working(run.run_id) in run.tags.values()]

    def verdicts(self, asset, check):
        """Whether the check passed, each time that it ran."""
        key = dg.AssetCheckKey(dg.AssetKey(asset), check)
        history = self.instance.event_log_storage.get_asset_check_execution_history(key, limit=100)
        return [each.evaluation.passed for each in reversed(history) if each.status.value != "PLANNED"]

    def _start(self, name, *arguments):
        with (self.home / f"{name}.log").open("a") as log:
            self._processes[name] = subprocess.Popen(
                [Path(sys.executable).with_name(name), *arguments, "-f", "definitions.py"],
                cwd=self.project.folder,
                env={**os.environ, "DAGSTER_HOME": str(self.home)},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _has_ticked_since(self, moment):
        states = self.instance.all_instigator_state()
        return any((each.instigator_data.last_tick_timestamp or 0) > moment for each in states)
