from datetime import datetime
from itertools import count
from pathlib import Path

import click

from lateetl_assets.cli.options import model_option, now_option, tables_argument
from lateetl_assets.cli.output import print_result, progress


@click.command()
@tables_argument
@click.option(
    "--reconcile", is_flag=True, help="Compare sources with a cursor whole, even if that is not due."
)
@model_option
@now_option
def load(tables: tuple[str, ...] | None, reconcile: bool, model: Path, now: datetime) -> None:
    """Load what is new: dimensions, then facts.

    TABLES are names from the model. With none, every table loads.
    """
    from lateetl_assets.audit.execution import Run
    from lateetl_assets.inspection.checks.gate import gated
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.operations import loader

    star = read_model(model)
    turns, total = count(1), len(set(tables or star.tables))
    with progress("Opening the warehouse") as show:
        result = loader.load(
            star,
            tables=tables,
            run=gated(Run(now=now, reconcile=reconcile)),
            on_table=lambda table: show(f"Loading {table.name} ({next(turns)} of {total})"),
        )
    print_result(star, result)
