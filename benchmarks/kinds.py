"""What each kind of fact costs beside a plain one."""

from collections.abc import Callable

import click

from benchmarks import shapes
from benchmarks.harness import count_option, judge, new_project, query, show
from benchmarks.shapes import Shape


@click.command()
@count_option("--rows", 10_000_000, "Observations. The other kinds have a tenth as many facts.")
@count_option("--repeats", 1)
def kinds(rows: int, repeats: int) -> None:
    """Observations, groups, milestones, lines with headers and a log, against a plain fact."""
    click.echo("Kinds of fact: a first load, per row written or merged")

    def cost(kind: Callable[[int], Shape], facts: int, also_written: str | None = None) -> float:
        shape = kind(facts)
        with new_project(shape.model) as project:
            load = project.load(shape.deliveries["load"], repeats)
            project.expect(f"SELECT count(*) FROM {shape.outcome[0]}", written := shape.outcome[1])
            if also_written:
                written += query(f"SELECT count(*) FROM {also_written}", project.warehouse)[0][0]
        show(f"{kind.__name__}: {shape.outcome[1]:,} facts, {written:,} rows", load)
        return load.seconds / written

    plain = cost(shapes.plain, rows)
    judge("observations against plain", cost(shapes.observations, rows) / plain, at_most=3)
    fewer = rows // 10
    plain = cost(shapes.plain, fewer)
    judge("groups against plain", cost(shapes.groups, fewer, "bridge_member") / plain, at_most=3)
    merged = cost(shapes.milestones, fewer, "fact_event_history WHERE data_state = 'superseded'")
    judge("milestones against plain", merged / plain, at_most=3)
    show("lines against plain", f"{cost(shapes.lines, fewer, 'fact_event_header') / plain:6.2f}x")
    show("log against plain", f"{cost(shapes.log, fewer) / plain:6.2f}x")
