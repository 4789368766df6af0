"""A year of daily snapshots of one dimension."""

from datetime import date, timedelta

import click

from benchmarks.harness import Delivery, count_option, judge, new_project, show

MODEL = {
    "dimensions": {
        "account": {
            "source": "accounts",
            "key": ["account_id"],
            "snapshot": True,
            "columns": {"account_id": "integer", "name": "text", "plan": {"type": "text", "scd": 2}},
        }
    }
}
_FIRST_DAY = date(2025, 1, 1)


def daily_snapshots(members: int, days: range) -> Delivery:
    """Each member changes every thousandth day, so 0.1% of them change each day."""
    return {
        f"accounts/{_FIRST_DAY + timedelta(day)}.parquet": f"""
            SELECT i AS account_id, 'Account ' || i AS name, 'Plan ' || (i % 1000 + {day}) // 1000 AS plan
            FROM range({members}) t(i)"""
        for day in days
    }


@click.command()
@count_option("--members", 100_000)
@click.option("--days", type=click.IntRange(3, 1000), default=365, show_default=True)
@count_option("--repeats", 3, "Of the second and the last snapshot.")
def snapshots(members: int, days: int, repeats: int) -> None:
    """365 snapshots of 100,000 members: the last against the second."""
    click.echo(f"Snapshots: {days} days of {members:,} members, of which 0.1% change each day")
    with new_project(MODEL) as project:
        show("the first", project.load(daily_snapshots(members, range(1))))
        show("the second", second := project.load(daily_snapshots(members, range(1, 2)), repeats))
        show("warehouse file", f"{project.megabytes:6.1f} MB")
        show(f"the next {days - 3}, in one load", project.load(daily_snapshots(members, range(2, days - 1))))
        show("the last", last := project.load(daily_snapshots(members, range(days - 1, days)), repeats))
        show("warehouse file", f"{project.megabytes:6.1f} MB")
        changes = sum(member % 1000 + days > 1000 for member in range(members))
        project.expect("SELECT count(*) FROM dim_account WHERE account_key > 0", members + changes)
    judge("the last against the second", last.seconds / second.seconds, at_most=2)
