from datetime import datetime
from pathlib import Path

import click

from lateetl_assets.cli.options import model_option, now_option
from lateetl_assets.cli.output import print_result, progress, say


@click.command()
@click.argument("dimension")
@click.argument("key", nargs=-1, required=True)
@model_option
@now_option
def forget(dimension: str, key: tuple[str, ...], model: Path, now: datetime) -> None:
    """Blank a member's attributes for good, and keep its facts.

    KEY is the member's natural key, with one argument for each of its columns.
    """
    from lateetl_assets.audit.execution import Run
    from lateetl_assets.inspection.checks.gate import gated
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.operations import forget as forgetting

    star = read_model(model)
    with progress("Forgetting"):
        result = forgetting.forget(star, dimension, key, run=gated(Run("forget", now=now)))
    say(f"Forgot {dimension} {', '.join(key)}.")
    say(
        "Delivered files, backups, saved reports and logs still have its values, as does what readers copied."
    )
    print_result(star, result)
