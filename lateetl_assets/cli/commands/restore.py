from pathlib import Path

import click

from lateetl_assets.cli.options import model_option
from lateetl_assets.cli.output import progress, say


@click.command()
@click.argument("backup", type=click.Path(path_type=Path))
@click.option(
    "--undo-retractions", is_flag=True, help="Let deliveries that were retracted since count again."
)
@model_option
def restore(backup: Path, undo_retractions: bool, model: Path) -> None:
    """Put a backup in the warehouse's place.

    The next load takes what has landed since, and publishes afresh.
    """
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.operations import restore as restoring

    with progress("Restoring the warehouse"):
        former = restoring.restore(read_model(model), backup, undo_retractions=undo_retractions)
    say(f"Restored {backup}. Run `lateetl load`.")
    if former:
        say(f"The warehouse that it replaces is kept as {former}, until the next `restore` or `forget`.")
