"""The retail star as an incremental dbt project, in a virtual environment of its own."""

import shutil
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

import click

from benchmarks.harness import CACHE, HERE, WAREHOUSE, Cost, Project, run

_ENVIRONMENT = CACHE / "dbt"
_PROJECT = CACHE / "dbt_peer"


def prepare_dbt() -> Callable[[Project], Cost]:
    """Install dbt and let it parse its project, so that no timed run pays for either."""
    _install()
    shutil.copytree(HERE / "dbt_peer", _PROJECT, dirs_exist_ok=True)
    _dbt("parse", Project(CACHE))
    return partial(_dbt, "build")


def _dbt(command: str, project: Project) -> Cost:
    # The paths are relative because dbt parses afresh whenever a variable changes.
    words = [_ENVIRONMENT / "bin/dbt", command, "--project-dir", _PROJECT, "--profiles-dir", _PROJECT]
    return run(words, project.folder, LANDING="landing", WAREHOUSE=WAREHOUSE, DO_NOT_TRACK="1")


def _install() -> None:
    wanted = (HERE / "dbt_peer/requirements.txt").read_text() + f"duckdb=={version('duckdb')}\n"
    installed = _ENVIRONMENT / "requirements.txt"
    if installed.exists() and installed.read_text() == wanted:
        return
    click.echo(f"Installing dbt in {_ENVIRONMENT}")
    run([sys.executable, "-m", "venv", _ENVIRONMENT], HERE)
    pins = [line for line in wanted.splitlines() if not line.startswith("#")]
    run([_ENVIRONMENT / "bin/python", "-m", "pip", "install", *pins], HERE)
    installed.write_text(wanted)
