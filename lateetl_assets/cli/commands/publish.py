from pathlib import Path

import click

from lateetl_assets.cli.options import model_option
from lateetl_assets.cli.output import progress, say


@click.command()
@model_option
def publish(model: Path) -> None:
    """Write the read-only copy that the model's `publish` names.

    Each load that changes something does this too.
    """
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.publishing import copies as publishing

    with progress("Publishing"):
        target = publishing.publish(read_model(model))
    say(f"Published {target}")
