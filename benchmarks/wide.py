"""Whether anything grows faster than its job, on inputs that the loader was not tuned to."""

import json

import click

from benchmarks.harness import Cost, Failed, Project, count_option, judge, new_project, query, show
from benchmarks.shapes import WIDE, Shape

_GROWTH = 10
_SHAPES = click.Choice([*WIDE])


@click.command()
@count_option("--rows", 100_000, "The small size. Ten times the default gives 10,000 files and 200 columns.")
@count_option("--repeats", 1)
@click.option("--shape", "names", type=_SHAPES, multiple=True, default=[*WIDE], help="Only these.")
@click.option(
    "--inspect",
    "inspected",
    type=_SHAPES,
    multiple=True,
    default=["another_seed", "small_files"],
    show_default=True,
    help="Also time each command, sensor and check on these.",
)
def wide(rows: int, repeats: int, names: tuple[str, ...], inspected: tuple[str, ...]) -> None:
    """Awkward shapes, and each command, at a small size and at ten times it."""
    failures = []
    for name in names:
        click.echo(f"Wide, {name}: CPU seconds at size {rows:,} and at ten times it")
        try:
            small, large = (
                _cpu_seconds(WIDE[name](size), repeats, name in inspected) for size in (rows, rows * _GROWTH)
            )
        except Failed as failure:
            show("FAILED", failure.message)
            failures.append(name)
            continue
        for label in filter(large.__contains__, small):
            figures = f"{label[:37]:<37} {small[label]:6.2f} {large[label]:7.2f}"
            judge(figures, large[label] / small[label], at_most=_GROWTH)
    if failures:
        raise Failed(f"these shapes failed: {', '.join(failures)}")


def _cpu_seconds(shape: Shape, repeats: int, inspect: bool) -> dict[str, float]:
    with new_project(shape.model) as project:
        seconds = {label: project.load(each, repeats).cpu_seconds for label, each in shape.deliveries.items()}
        table, rows = shape.outcome
        project.expect(f"SELECT count(*) FROM {table}", rows)
        return seconds | _inspect(project, shape, repeats) if inspect else seconds


def _inspect(project: Project, shape: Shape, repeats: int) -> dict[str, float]:
    [(last_load,)] = query(
        "SELECT (max(started_at) - to_milliseconds(1))::VARCHAR FROM dim_audit", project.warehouse
    )
    commands = [
        ["--help"],
        ["status"],
        ["load"],
        ["verify"],
        ["explain", *shape.subject],
        ["report"],
        ["plan"],
        ["check"],
        ["diff", shape.subject[0], "--since", last_load],
        ["publish", "--as-of", last_load, "--to", "earlier.duckdb"],
    ]
    seconds = {}
    for command in commands:
        cost = Cost.median(project.lateetl(*command) for _ in range(repeats))
        seconds[f"lateetl {command[0]}"] = cost.cpu_seconds
        if command[0] in ("--help", "status"):
            judge(
                f"{command[0]} on {shape.outcome[1]:,} rows, by the clock",
                cost.seconds,
                at_most=0.5,
                unit=" s",
            )
    in_dagster: dict[str, float] = json.loads(project.dagster("parts").output.splitlines()[-1])
    return seconds | in_dagster
