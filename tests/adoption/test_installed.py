"""lateetl as a newcomer gets it: installed in a clean environment, and run outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from zipfile import ZipFile

import dagster as dg
import psutil
import pytest

from tests.orchestration.served import free_port, is_listening, wait_for
from tests.scenarios import ROOT

pytestmark = pytest.mark.system

UV = Path(sys.executable).with_name("uv")
CLEAN = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}


def run(*command, cwd=None):
    done = subprocess.run(
        command, cwd=cwd, env=CLEAN, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The work tree as a commit of its own, so that the test sees changes that are not committed yet."""
    copy = tmp_path_factory.mktemp("repository")
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Copy", cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built from the source distribution, so that a file missing from either one shows."""
    dist = tmp_path_factory.mktemp("dist")
    run(UV, "build", "--python", sys.executable, "--out-dir", dist, repository)
    [built] = dist.glob("*.whl")
    return built


def test_the_wheel_has_one_top_level_name(wheel):
    with ZipFile(wheel) as archive:
        names = {name.partition("/")[0] for name in archive.namelist()}
    assert {name for name in names if not name.endswith(".dist-info")} == {"lateetl_assets"}


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_newcomer_gets_from_install_to_dagster(origin, wheel, repository, project, tmp_path_factory):
    address = wheel.as_uri() if origin == "wheel" else f"git+{repository.as_uri()}"
    environment = tmp_path_factory.mktemp("environment")
    lateetl, folder = environment / "bin/lateetl", project.folder
    run(UV, "venv", "--python", sys.executable, environment)
    install = (UV, "pip", "install", "--python", environment / "bin/python", "-c", ROOT / "constraints.txt")
    run(*install, f"lateetl @ {address}")
    assert "To keep the warehouse" in run(lateetl, "demo", cwd=folder)

    project.write("exports/Stations.csv", "Station;Höhe\nBER;48\n")
    project.write(
        "exports/readings_2024-05-01.jsonl", '{"station": "BER", "at": "2024-05-01 06:00", "mm": 0.5}\n'
    )
    assert "when_missing: infer" in run(lateetl, "init", "--from", "exports", cwd=folder)
    run(lateetl, "load", cwd=folder)

    def active_readings():
        return json.loads(run(lateetl, "status", "--json", cwd=folder))["facts"]["readings"]["active"]

    assert active_readings() == 1
    run(*install, f"lateetl[ui] @ {address}")
    with dagster_dev(environment, folder) as (instance, port):
        project.write(
            "exports/readings_2024-05-02.jsonl", '{"station": "HAM", "at": "2024-05-02 06:00", "mm": 2}\n'
        )
        wait_for(lambda: instance.get_latest_materialization_event(dg.AssetKey("fact_readings")), 300)
        wait_for(lambda: active_readings() == 2, 120)
        wait_for(lambda: is_listening(port), 120)
    run(lateetl, "verify", cwd=folder)


@contextmanager
def dagster_dev(environment, folder):
    """Started as the tutorial says."""
    home = folder / ".dagster"
    home.mkdir()
    shutil.copy(folder / "resources/dagster.yaml", home)
    port = free_port()
    command = [environment / "bin/dagster", "dev", "--host", "127.0.0.1", "--port", str(port)]
    with dg.DagsterInstance.from_config(str(home)) as instance:
        server = psutil.Popen(command, cwd=folder, env=CLEAN | {"DAGSTER_HOME": str(home)})
        try:
            yield instance, port
        finally:
            for process in [server, *server.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            server.wait()
