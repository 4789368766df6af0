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
    help="How long old snapshots stay, for time travel and for queries that are still running.",
)
def maintain(model: Path, keep_days: int) -> None:
    """On Trino, compact small files and expire old snapshots."""
    from lateetl_assets.inspection.wording import counted
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.operations import maintain as maintenance

    star = read_model(model)
    with progress("Maintaining"):
        tables = maintenance.maintain(star, timedelta(days=keep_days))
    say(f"Compacted {len(tables)} tables, and expired their snapshots older than {counted(keep_days, 'day')}")
