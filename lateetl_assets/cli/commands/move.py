from pathlib import Path

import click

from lateetl_assets.cli.options import model_option
from lateetl_assets.cli.output import print_table, progress, say


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@model_option
def move(file: Path, model: Path) -> None:
    """Copy a DuckDB warehouse to the model's Trino schema.

    Keys, history, the queue and the record of loaded files all go along. FILE is left as it is.
    """
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.operations import move as moving

    star = read_model(model)
    with progress("Moving"):
        counts = moving.move(star, file)
    print_table(["Table", "Rows"], counts.items())
    say(f"Copied {file} to {star.model.warehouse}. The next load goes on from there")
