"""Finds the programs that the cluster needs, and installs those that are missing."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path
from tempfile import gettempdir

from filelock import FileLock

TRINO_VERSION = 434
_PREFIX = Path(__file__).parents[2] / ".tools" / f"trino-{TRINO_VERSION}"


class MissingProgram(Exception):
    pass


@cache
def trino_home():
    if not shutil.which("keytool"):
        _apt_install("openjdk-17-jre-headless", "Java 17")
    if given := os.environ.get("TRINO_HOME"):
        return Path(given)
    if not any(_PREFIX.glob("conda-meta/trino-server-*.json")):
        if not shutil.which("micromamba"):
            raise MissingProgram(
                f"Trino is fetched with micromamba. Install that, or unpack Trino {TRINO_VERSION}'s "
                "server yourself and set TRINO_HOME"
            )
        create = ["micromamba", "create", "-y", "-q", "-p", _PREFIX, "-c", "conda-forge", "--no-deps"]
        subprocess.run([*create, f"trino-server={TRINO_VERSION}"], check=True)
    return _PREFIX / "opt" / "trino-server"


@cache
def postgres_programs():
    # Two workers may want it at once.
    with FileLock(Path(gettempdir(), "lateetl-postgres.lock")):
        if not _find_initdb():
            _apt_install("postgresql", "PostgreSQL")
    return _find_initdb().resolve().parent


def _find_initdb():
    # Debian keeps the server's programs off the PATH.
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found)


def _apt_install(package, name):
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        raise MissingProgram(f"The Trino tests need {name}. On Debian: sudo apt-get install {package}")
    unattended = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    for arguments in (["update"], ["install", "-y", "--no-install-recommends", package]):
        subprocess.run(["apt-get", "-qq", *arguments], env=unattended, check=True)
