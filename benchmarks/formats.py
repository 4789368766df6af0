"""What it costs to deliver text rather than Parquet."""

import click

from benchmarks.harness import Cost, Failed, count_option, judge, new_project, query, show
from benchmarks.workload import ANSWERS, Retail, retail_model


@click.command()
@count_option("--sales", 10_000_000)
@count_option("--repeats", 1)
def formats(sales: int, repeats: int) -> None:
    """The retail workload's first load from CSV against Parquet."""
    click.echo("Formats: the first load")
    parquet, expected = _first_load(Retail(sales), repeats)
    csv, found = _first_load(Retail(sales, format="csv"), repeats)
    if found != expected:
        raise Failed(f"CSV answers {found}, and Parquet {expected}")
    small_csv, _ = _first_load(Retail(sales // 10, format="csv"), repeats)
    judge("time, CSV against Parquet", csv.seconds / parquet.seconds, at_most=2)
    show("peak memory, CSV against Parquet", f"{csv.peak_mb / parquet.peak_mb:6.2f}x")
    show("peak memory, CSV against a tenth of it", f"{csv.peak_mb / small_csv.peak_mb:6.2f}x")


def _first_load(workload: Retail, repeats: int) -> tuple[Cost, object]:
    with new_project(retail_model()) as project:
        show(f"{workload.size:,} sales as {workload.format}", cost := project.load(workload.initial, repeats))
        return cost, query(ANSWERS, project.warehouse)
