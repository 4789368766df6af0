from datetime import datetime
from pathlib import Path

import click

from lateetl_assets.cli.commands.plan import drop_option, forward_only_option
from lateetl_assets.cli.options import model_option, now_option
from lateetl_assets.cli.output import print_result, progress, say


@click.command()
@drop_option
@forward_only_option
@model_option
@now_option
def migrate(drop: tuple[str, ...], forward_only: bool, model: Path, now: datetime) -> None:
    """Apply the changed model, without loading new files.

    `load` applies it too, unless it would lose rows or keys.
    """
    from lateetl_assets.audit.execution import Run
    from lateetl_assets.inspection.checks.gate import gated
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.operations import migrate as migrating

    star = read_model(model)
    with progress("Applying the model"):
        steps, result = migrating.migrate(
            star, drop=drop, forward_only=forward_only, run=gated(Run("migrate", now=now))
        )
    for step in steps:
        say(str(step))
    print_result(star, result)
