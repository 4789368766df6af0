from datetime import datetime
from pathlib import Path

import click

from lateetl_assets.cli.options import model_option, now_option
from lateetl_assets.cli.output import say, say_wrapped


@click.command()
@click.argument("table")
@click.argument("key", nargs=-1)
@click.option("--file", metavar="PATH", help="Explain the rows of this delivery.")
@click.option("--line", type=click.IntRange(min=1), metavar="N", help="With --file, the row on this line.")
@model_option
@now_option
def explain(
    table: str, key: tuple[str, ...], file: str | None, line: int | None, model: Path, now: datetime
) -> None:
    """Tell the story of a fact or a member.

    KEY is the fact's grain or the member's key, in the model's order, or COLUMN=VALUE pairs.

    \b
      lateetl explain sales 1001 2
      lateetl explain sales customer_id=C7
      lateetl explain sales --file monday.csv --line 12
      lateetl explain customer C7
    """
    from lateetl_assets.inspection import explain as explaining
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.warehouse.opening import open_warehouse

    with open_warehouse(read_model(model), read_only=True) as warehouse:
        explanation = explaining.explain(warehouse, table, key, file=file, line=line, now=now)
    for number, (depth, sentence) in enumerate(explanation.lines()):
        if number and depth < 2:
            say()
        say_wrapped(sentence, indent=2 * depth, bold=depth == 0 and bool(explanation.stories))
