"""The retail workload, loaded by the command, by the Dagster job, by dbt and by bare SQL."""

import sys
from collections import defaultdict
from collections.abc import Callable
from statistics import median

import click

from benchmarks.harness import (
    HERE,
    Cost,
    Failed,
    Project,
    count_option,
    in_dagster,
    judge,
    new_project,
    query,
    run,
    show,
)
from benchmarks.peer import execution_seconds, prepare_dbt
from benchmarks.workload import ANSWERS, Retail, retail_model

STEPS = ("first load", "daily delivery", "late dimensions", "nothing new")
TIMES_AS_FAST_AS_DBT = {"load": (2, 5, 5, 10), "dagster": (1.5, 2, 2, 2)}
TOOLS = ("dbt", "sql", *TIMES_AS_FAST_AS_DBT)


@click.command()
@count_option("--sales", 10_000_000)
@count_option("--repeats", 3)
@click.option("--seed", default=0, show_default=True)
@click.option("--tool", "tools", type=click.Choice(TOOLS), multiple=True, default=TOOLS, help="Only these.")
def retail(sales: int, repeats: int, seed: int, tools: tuple[str, ...]) -> None:
    """`lateetl load` and the Dagster job beside dbt and bare SQL, with their answers compared."""
    click.echo(f"Retail: {sales:,} sales, seed {seed}")
    race = Race(Retail(sales, seed))
    loaders = {tool: _loader(tool) for tool in tools}
    # The tools take turns, so that a slow spell of the machine falls on all of them.
    for _ in range(repeats):
        for tool, loader in loaders.items():
            race.run(tool, loader)
    race.report(repeats)


def _loader(tool: str) -> Callable[[Project], Cost]:
    if tool == "dbt":
        return prepare_dbt()
    if tool == "sql":
        return lambda project: run([sys.executable, HERE / "bare_sql/load.py"], project.folder)
    return lambda project: project.dagster("job") if tool == "dagster" else project.lateetl("load")


class Race:
    def __init__(self, workload: Retail) -> None:
        self.deliveries = dict(zip(STEPS, (workload.initial, workload.daily, workload.late, {}), strict=True))
        self.costs: dict[tuple[str, str], list[Cost]] = defaultdict(list)
        self.answers: dict[str, tuple[object, ...]] = {}
        self.megabytes: dict[str, float] = {}
        self.empty_jobs: list[Cost] = []

    def run(self, tool: str, loader: Callable[[Project], Cost]) -> None:
        with new_project(retail_model()) as project:
            for step, delivery in self.deliveries.items():
                project.deliver(delivery)
                self.costs[tool, step].append(cost := loader(project))
                show(f"{tool}: {step}", cost)
                answer = query(ANSWERS, project.warehouse)[0]
                if self.answers.setdefault(step, answer) != answer:
                    raise Failed(f"after the {step}, {tool} answers {answer}, not {self.answers[step]}")
            self.megabytes[tool] = project.megabytes
            if tool == "dagster":
                sizes = cost.output.splitlines()[-1].split()
                self.empty_jobs.append(in_dagster("empty_job.py", sizes, project.folder))

    def report(self, repeats: int) -> None:
        click.echo("Answers, the same in every run: active sales, their amount, and of that the gold tier's")
        for step, answer in self.answers.items():
            show(step, "  ".join(f"{figure:,}" for figure in answer))
        click.echo(f"Medians of {repeats}")
        for tool, megabytes in self.megabytes.items():
            for step in STEPS:
                show(f"{tool}: {step}", self._median(tool, step))
            show(f"{tool}: warehouse file", f"{megabytes:6.0f} MB")
        for step in STEPS if "dbt" in self.megabytes else ():
            seconds = median(map(execution_seconds, self.costs["dbt", step]))
            show(f"dbt without its start-up: {step}", f"{seconds:6.2f} s")
        if self.empty_jobs:
            show("dagster: as many assets and checks that do nothing", Cost.median(self.empty_jobs))
        if "sql" in self.megabytes:
            self._show_bare_sql()
        for tool in TIMES_AS_FAST_AS_DBT:
            if {tool, "dbt"} <= self.megabytes.keys():
                self._compare(tool)

    def _show_bare_sql(self) -> None:
        for step in STEPS[:-1]:
            click.echo(f"Bare SQL: {step}")
            for lines in zip(*(cost.output.splitlines() for cost in self.costs["sql", step]), strict=True):
                seconds = median(float(line.split()[0]) for line in lines)
                show(lines[0].split(maxsplit=1)[1], f"{seconds:6.2f} s")
            for tool in (each for each in self.megabytes if each != "sql"):
                ratio = self._median(tool, step).seconds / self._median("sql", step).seconds
                show(f"{tool} takes", f"{ratio:6.2f} times as long")

    def _compare(self, tool: str) -> None:
        click.echo(f"{tool} against dbt")
        for step, target in zip(STEPS, TIMES_AS_FAST_AS_DBT[tool], strict=True):
            speed = self._median("dbt", step).seconds / self._median(tool, step).seconds
            judge(f"speed: {step}", speed, at_least=target)
        judge("peak memory", 100 * self._peak(tool) / self._peak("dbt"), at_most=50, unit="%")
        judge("warehouse file", 100 * self.megabytes[tool] / self.megabytes["dbt"], at_most=60, unit="%")

    def _median(self, tool: str, step: str) -> Cost:
        return Cost.median(self.costs[tool, step])

    def _peak(self, tool: str) -> float:
        return max(self._median(tool, step).peak_mb for step in STEPS)
