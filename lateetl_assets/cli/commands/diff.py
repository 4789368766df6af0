from datetime import datetime
from pathlib import Path

import click

from lateetl_assets.cli.options import model_option, time_option
from lateetl_assets.cli.output import print_table, say


@click.command()
@click.argument("fact")
@time_option("--since", "Compare with the fact as it stood at", required=True)
@time_option("--until", "In place of the present, take")
@click.option("--by", metavar="ATTRIBUTE", help="Group by this, such as customer.tier, and not by month.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@model_option
def diff(
    fact: str, since: datetime, until: datetime | None, by: str | None, as_json: bool, model: Path
) -> None:
    """Show how a fact's counts and measures moved, and why.

    \b
      lateetl diff sales --since 2024-04-01
      lateetl diff sales --since 2024-04-01 --by customer.tier
    """
    from lateetl_assets.inspection.diff import difference
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.warehouse.opening import open_warehouse

    with open_warehouse(read_model(model), read_only=True) as warehouse:
        found = difference.diff(warehouse, fact, since, until, by)
    if as_json:
        click.echo(found.to_json())
    elif found.groups:
        header = [by or "Month", "Change", "Rows", *found.groups[0].before.measures]
        print_table(header, found.lines(), numbers_from=2)
    else:
        say("Nothing moved.")
