"""The retail star as an incremental dbt project, in a virtual environment of its own."""

import re
import shutil
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import click

from benchmarks.harness import CACHE, HERE, WAREHOUSE, Cost, Project, run

_ENVIRONMENT = CACHE / "dbt"
_PROJECT = CACHE / "dbt_peer"


def prepare_dbt() -> Callable[[Project], Cost]:
    """Install dbt and let it parse its project, so that no timed run pays for either."""
    environment_of("dbt")
    shutil.copytree(HERE / "dbt_peer", _PROJECT, dirs_exist_ok=True)
    _dbt("parse", Project(CACHE))
    return partial(_dbt, "build")


def _dbt(command: str, project: Project) -> Cost:
    # The paths are relative because dbt parses afresh whenever a variable changes.
    words = [_ENVIRONMENT / "bin/dbt", command, "--project-dir", _PROJECT, "--profiles-dir", _PROJECT]
    return run(words, project.folder, LANDING="landing", WAREHOUSE=WAREHOUSE, DO_NOT_TRACK="1")


def execution_seconds(run_of_dbt: Cost) -> float:
    """What dbt itself says that its models took, which leaves out its start-up."""
    [seconds] = re.findall(r"Finished running .*\(([\d.]+)s\)", run_of_dbt.output)
    return float(seconds)


def environment_of(peer: str) -> Path:
    """A peer's own virtual environment, with the DuckDB that lateetl has."""
    wanted = (HERE / f"{peer}_peer/requirements.txt").read_text() + f"duckdb=={version('duckdb')}\n"
    folder = CACHE / peer
    installed = folder / "requirements.txt"
    if not (installed.exists() and installed.read_text() == wanted):
        click.echo(f"Installing {peer} in {folder}")
        run([sys.executable, "-m", "venv", folder], HERE)
        pins = [line for line in wanted.splitlines() if not line.startswith("#")]
        run([folder / "bin/python", "-m", "pip", "install", *pins], HERE)
        installed.write_text(wanted)
    return folder
