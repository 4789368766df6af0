from pathlib import Path

import click

from lateetl_assets.cli.options import model_option
from lateetl_assets.cli.output import progress, say


@click.command()
@click.argument("target", type=click.Path(path_type=Path))
@model_option
def backup(target: Path, model: Path) -> None:
    """Copy the whole warehouse to a new file, between loads."""
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.operations import backup as backing_up

    with progress("Copying the warehouse"):
        backing_up.backup(read_model(model), target)
    say(f"Wrote {target}")
