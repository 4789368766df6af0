from datetime import timedelta
from pathlib import Path

import click

from lateetl_assets.cli.options import model_option
from lateetl_assets.cli.output import progress, say


@click.command()
@model_option
@click.option(
    "--keep-days",
    type=click.IntRange(0, 36500),
    default=7,
    show_default=True,
    help="On Trino, how long old snapshots stay, for time travel and for queries that are still running.",
)
def maintain(model: Path, keep_days: int) -> None:
    """Compact the warehouse. On Trino, also expire old snapshots."""
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.operations import maintain as maintenance
    from lateetl_assets.words import counted

    star = read_model(model)
    with progress("Maintaining"):
        tables = maintenance.maintain(star, timedelta(days=keep_days))
    say(f"Compacted {counted(len(tables), 'table')}")
