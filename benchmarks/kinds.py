"""What each kind of fact costs beside a plain one."""

from collections.abc import Callable

import click

from benchmarks import shapes
from benchmarks.harness import Cost, count_option, judge, new_project, query, show
from benchmarks.shapes import Shape


@click.command()
@count_option("--rows", 10_000_000, "Observations. The other kinds have a tenth as many facts.")
@count_option("--repeats", 1)
def kinds(rows: int, repeats: int) -> None:
    """Observations, groups, milestones, lines with headers and a log, against a plain fact."""
    click.echo("Kinds of fact: a first load, per row written or merged")

    def measure(kind: Callable[[int], Shape], facts: int, also_written: str = "") -> tuple[Cost, float]:
        shape = kind(facts)
        with new_project(shape.model) as project:
            load = project.load(shape.deliveries["load"], repeats)
            project.expect(f"SELECT count(*) FROM {shape.outcome[0]}", written := shape.outcome[1])
            if also_written:
                written += query(f"SELECT count(*) FROM {also_written}", project.warehouse)[0][0]
        show(f"{kind.__name__}: {shape.outcome[1]:,} facts, {written:,} rows", load)
        return load, load.seconds / written

    def per_row(kind: Callable[[int], Shape], facts: int, also_written: str = "") -> float:
        return measure(kind, facts, also_written)[1]

    plain = per_row(shapes.plain, rows)
    judge("observations against plain", per_row(shapes.observations, rows) / plain, at_most=3)
    fewer = rows // 10
    plain = per_row(shapes.plain, fewer)
    groups, per_fact = measure(shapes.groups, fewer)
    judge("groups against plain, per fact", per_fact / plain, at_most=5)
    judge("peak memory of groups", groups.peak_mb, at_most=800, unit=" MB")
    merged = per_row(shapes.milestones, fewer, "fact_event_history WHERE data_state = 'superseded'")
    judge("milestones against plain", merged / plain, at_most=3)
    show("lines against plain", f"{per_row(shapes.lines, fewer, 'fact_event_header') / plain:6.2f}x")
    show("log against plain", f"{per_row(shapes.log, fewer) / plain:6.2f}x")
