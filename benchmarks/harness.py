"""Generated deliveries, projects to load them into, and the cost of a process."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from statistics import median
from typing import Any

import click
import yaml

HERE = Path(__file__).parent
CACHE = HERE.parent / ".bench"
WAREHOUSE = "warehouse.duckdb"

# The query behind each file, by its path in the landing folder.
Delivery = Mapping[str, str]
Model = dict[str, Any]


class Failed(click.ClickException):
    """A process failed, or gave a wrong answer."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str = ""

    @classmethod
    def median(cls, costs: Iterable["Cost"]) -> "Cost":
        figures = [(cost.seconds, cost.cpu_seconds, cost.peak_mb) for cost in costs]
        seconds, cpu_seconds, peak_mb = map(median, zip(*figures, strict=True))
        return cls(seconds, cpu_seconds, peak_mb)

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s  {self.cpu_seconds:6.2f} s of CPU  {self.peak_mb:5.0f} MB"


def run(command: Sequence[object], folder: Path, **environment: str) -> Cost:
    """Run a process to its end. It must succeed."""
    words = [str(word) for word in command]
    # An installed program has its bytecode, so no tool is to pay for compiling on every start.
    environment["PYTHONDONTWRITEBYTECODE"] = ""
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(words, cwd=folder, env=os.environ | environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise Failed(f"`{' '.join(words)}` exited with {process.returncode}:\n{output[-2000:]}")
    units_per_mb = 2**20 if sys.platform == "darwin" else 2**10
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / units_per_mb, output)


def in_dagster(script: str, arguments: Sequence[str], folder: Path) -> Cost:
    """Run a script with a Dagster instance whose storage is already set up."""
    home = CACHE / "dagster_home"
    if not home.exists():
        home.mkdir()
        (home / "dagster.yaml").write_text("telemetry: {enabled: false}\n")
        in_dagster("in_dagster.py", ["prepare"], folder)
    return run([sys.executable, HERE / script, *arguments], folder, DAGSTER_HOME=str(home))


def query(statement: str, database: Path | None = None) -> list[tuple[Any, ...]]:
    # A child's peak memory starts from its parent's, so DuckDB stays out of this process.
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(_query, statement, database).result()


def _query(statement: str, database: Path | None) -> list[tuple[Any, ...]]:
    import duckdb

    with duckdb.connect(database or ":memory:", read_only=bool(database)) as connection:
        return connection.execute(f"SET enable_progress_bar = false; {statement}").fetchall()


def generated(path: str, rows: str) -> Path:
    """The cached file of a query's rows. For `folder/*.csv`, a folder with a file for each `part`."""
    suffix = Path(path).suffix
    options = f"FORMAT {suffix[1:].replace('jsonl', 'json')}" + ", PARTITION_BY part" * ("*" in path)
    target = CACHE / "data" / (sha256(f"{options} {rows}".encode()).hexdigest()[:16] + suffix)
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            unfinished = Path(scratch) / target.name
            query(f"COPY ({rows}) TO {quoted(unfinished)} ({options})")
            unfinished.rename(target)
    return target


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


@dataclass(frozen=True)
class Project:
    """A model, a landing folder and a warehouse."""

    folder: Path

    @property
    def warehouse(self) -> Path:
        return self.folder / WAREHOUSE

    @property
    def megabytes(self) -> float:
        return self.warehouse.stat().st_size / 2**20

    def deliver(self, delivery: Delivery) -> None:
        for path, rows in delivery.items():
            source, target = generated(path, rows), self.folder / "landing" / path
            if source.is_dir():
                shutil.copytree(source, target.parent, copy_function=os.link, dirs_exist_ok=True)
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.unlink(missing_ok=True)
                os.link(source, target)

    def lateetl(self, *arguments: str) -> Cost:
        return run([Path(sys.executable).with_name("lateetl"), *arguments], self.folder)

    def dagster(self, action: str) -> Cost:
        return in_dagster("in_dagster.py", [action], self.folder)

    def load(self, delivery: Delivery, repeats: int = 1) -> Cost:
        """The median cost of loading a delivery, each time into the warehouse as it is now."""
        self.deliver(delivery)
        costs = []
        for _ in range(repeats - 1):
            with self._restored():
                costs.append(self.lateetl("load"))
        return Cost.median([*costs, self.lateetl("load")])

    def expect(self, statement: str, *expected: object) -> None:
        if (found := query(statement, self.warehouse)[0]) != expected:
            raise Failed(f"{statement} gave {found}, and {expected} was due")

    @contextmanager
    def _restored(self) -> Iterator[None]:
        kept = self.folder / "kept.duckdb"
        if self.warehouse.exists():
            shutil.copy2(self.warehouse, kept)
            # Otherwise the timed load would wait for the copy to reach the disk.
            os.sync()
        yield
        self.warehouse.unlink()
        if kept.exists():
            kept.rename(self.warehouse)


@contextmanager
def new_project(model: Model) -> Iterator[Project]:
    CACHE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="project_", dir=CACHE) as folder:
        (Path(folder) / "lateetl.yaml").write_text(yaml.safe_dump(model, sort_keys=False))
        yield Project(Path(folder))


def show(label: str, figure: object) -> None:
    click.echo(f"  {label:<52} {figure}")


def judge(label: str, figure: float, *, at_least: float = 0, at_most: float = 0, unit: str = "x") -> None:
    """Print a figure beside its target."""
    is_met = figure >= at_least if at_least else figure <= at_most
    target = f"at least {at_least:g}{unit}" if at_least else f"at most {at_most:g}{unit}"
    show(label, f"{figure:6.2f}{unit:<3} target: {target:<14} {'met' if is_met else 'MISSED'}")


def count_option(name: str, default: int, meaning: str = "") -> Callable[[Any], Any]:
    return click.option(name, type=click.IntRange(min=1), default=default, show_default=True, help=meaning)
