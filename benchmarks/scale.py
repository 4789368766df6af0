"""Whether a load costs what changed, and not what the warehouse holds."""

import click

from benchmarks.harness import Cost, Delivery, count_option, generated, judge, new_project, quoted, show
from benchmarks.workload import Retail, retail_model


@click.command()
@count_option("--sales", 10_000_000, "Sales in a year, and in the small warehouse.")
@count_option("--years", 10, "Years in the large warehouse.")
@count_option("--repeats", 3, "Of the daily delivery.")
@click.option("--memory-limit", default="4GB", show_default=True)
def scale(sales: int, years: int, repeats: int, memory_limit: str) -> None:
    """One daily delivery into warehouses of 10M and 100M sales, under a memory limit."""
    click.echo(f"Scale: the same daily delivery and dimensions, with memory_limit: {memory_limit}")
    small, large = (_daily_cost(Retail(sales), each, repeats, memory_limit) for each in (1, years))
    judge("daily delivery, large against small", large.seconds / small.seconds, at_most=2)


def _daily_cost(workload: Retail, years: int, repeats: int, memory_limit: str) -> Cost:
    label = f"{workload.size * years:,} sales"
    with new_project(retail_model() | {"memory_limit": memory_limit}) as project:
        show(f"{label}: first load", project.load({**workload.initial, **_earlier_years(workload, years)}))
        show(f"{label}: daily delivery", daily := project.load(workload.daily, repeats))
        show(f"{label}: warehouse file", f"{project.megabytes:6.0f} MB")
        project.expect(
            "SELECT (SELECT count(*) FROM fact_sales) + count(DISTINCT (order_id, line)) FROM queue_sales",
            workload.size * years + workload.size // 100,
        )
    return daily


def _earlier_years(workload: Retail, years: int) -> Delivery:
    """The first delivery's sales again, under earlier dates and order numbers."""
    path = "sales/1_initial.parquet"
    sales = quoted(generated(path, workload.initial[path]))
    return {
        f"sales/0_{2025 - back}.parquet": f"""
            SELECT * REPLACE (
                order_id - {back * workload.size} AS order_id,
                sold_at - to_days({back * 365}) AS sold_at, updated_at - to_days({back * 365}) AS updated_at
            ) FROM {sales}"""
        for back in range(1, years)
    }
